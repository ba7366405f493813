#include "collectors/sampling/sampler.hpp"

#include <asm/perf_regs.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "collectors/perf/probe.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

constexpr std::array kUnwoundSampleFields = {FieldDescription{"tid"},
                                             FieldDescription{"cpu"},
                                             FieldDescription{"in_kernel", FieldType::boolean},
                                             FieldDescription{"period"},
                                             FieldDescription{"exact", FieldType::boolean},
                                             FieldDescription{"whole", FieldType::boolean},
                                             FieldDescription{"addresses", FieldType::binary}};

constexpr std::uint64_t kSampleType = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                      PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
// Level 2 gives the exact instruction. On Intel's cores, level 3 would confine every counter to one register, and
// lengthen a short period without saying so.
constexpr unsigned kMostPrecise = 2;

// How much of a stack is copied. A record takes that much of its ring even for a shallow stack. So the copy is small
// for events that come in bursts, and without a writer thread, when rings wait for the program's next event.
constexpr std::uint32_t kClockStackBytes = 63 << 10;  // a record has at most 64 KiB
constexpr std::uint32_t kSmallStackBytes = 2 << 10;
constexpr std::size_t kMinRecordsInRing = 32;
constexpr std::size_t kRecordBytesBesideStack = 1 << 10;

// The kernel gives the registers in the order of their numbers.
#if defined(__x86_64__)
constexpr std::uint64_t kRegisters = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;
Registers registers_in(Bytes bytes) {
  const auto [bp, sp, ip] = load<std::array<std::uint64_t, 3>>(bytes.data());
  return {ip, sp, bp};
}
#else
constexpr std::uint64_t kRegisters =
    1UL << PERF_REG_ARM64_X29 | 1UL << PERF_REG_ARM64_LR | 1UL << PERF_REG_ARM64_SP | 1UL << PERF_REG_ARM64_PC;
Registers registers_in(Bytes bytes) {
  const auto [x29, lr, sp, pc] = load<std::array<std::uint64_t, 4>>(bytes.data());
  return {pc, sp, x29, lr};
}
#endif

std::uint32_t stack_bytes_in(const PerfRing& ring) {
  return static_cast<std::uint32_t>(std::min<std::size_t>(ring.size() / kMinRecordsInRing, kClockStackBytes));
}

// 0, or the errno of the first kind of core that refuses.
int try_on_each_core(perf_event_attr attributes, const EventCodes& codes) {
  attributes.disabled = 1;
  for (const EventCode& code : codes.all()) {
    name_event(codes, code, attributes);
    if (!PerfEvent(attributes, 0, -1, 0)) return errno;
  }
  return 0;
}

bool kernel_counts_losses() {
  perf_event_attr attributes = dummy_event();
  attributes.read_format = ProcessEvents::kFormatLost;
  return static_cast<bool>(PerfEvent(attributes, 0, -1, 0));
}

}  // namespace

perf_event_attr Sampler::sampled_event(std::uint64_t period) {
  if (!counts_losses_) counts_losses_ = kernel_counts_losses();
  perf_event_attr attributes = dummy_event();
  attributes.sample_type = kSampleType;
  attributes.sample_period = period;
  attributes.sample_regs_user = kRegisters;
  attributes.exclude_callchain_kernel = 1;
  attributes.read_format = ProcessEvents::kFormatTimes | (*counts_losses_ ? ProcessEvents::kFormatLost : 0);
  return attributes;
}

bool Sampler::has_kind(std::string_view name) const {
  return std::ranges::any_of(std::span(details_).first(kind_count_),
                             [&](const Kind& kind) { return kind.name.view() == name; });
}

SiteId Sampler::site_of(const SampledEvent& event) {
  return sink_.site({.flags = kOwnSite,
                     .type = event.belongs_to_next ? "stack" : "sample",
                     .name = event.name,
                     .fields = kUnwoundSampleFields,
                     .unit = event.unit});
}

void Sampler::add_kind(const SampledEvent& event, const perf_event_attr& attributes, const EventCodes& codes) {
  const bool is_slow_clock = event.unit == "ns" && attributes.sample_period >= kMillisecond;
  const std::uint32_t stack_bytes = is_slow_clock && caller_.is_ours ? kClockStackBytes : kSmallStackBytes;
  details_[kind_count_] = {CounterRequest::Name::of(event.name), codes, site_of(event), stack_bytes};
  kinds_[kind_count_++] = attributes;
  misses_kernel_ |= event.unit == "ns" && attributes.exclude_kernel != 0;
}

Message Sampler::add(const SampledEvent& event) {
  if (has_kind(event.name)) return {};
  if (kind_count_ == kMaxKinds) return Message::of("at most ", kMaxKinds, " kinds of event can have stacks");
  perf_event_attr attributes = sampled_event(event.period);
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.exclude_kernel = 0;

  // Closing a tracepoint's event takes the kernel tens of milliseconds, so a dummy event tests the permission instead.
  perf_event_attr trial = attributes;
  trial.disabled = 1;
  if (event.type == PERF_TYPE_TRACEPOINT) {
    trial.type = PERF_TYPE_SOFTWARE;
    trial.config = PERF_COUNT_SW_DUMMY;
  }
  if (!PerfEvent(trial, 0, -1, 0)) {
    trial.exclude_kernel = attributes.exclude_kernel = 1;
    if (!PerfEvent(trial, 0, -1, 0)) return explain_perf_refusal(errno);
    if (event.belongs_to_next) {
      return Message::of("a stack at a kernel event needs CAP_PERFMON, or kernel.perf_event_paranoid at 1 or less");
    }
  }
  add_kind(event, attributes, {});
  return {};
}

Message Sampler::add_counter(const CounterRequest& request) {
  EventCodes codes;
  if (const Message refusal = pmus_.encode(request, codes); !refusal.empty()) return refusal;
  Pmus::keep_those_that_open(codes);
  perf_event_attr attributes = sampled_event(request.period);
  int error = try_on_each_core(attributes, codes);
  if (error == EACCES && !request.has_modifier() && !request.is_only_in_kernel()) {
    codes.in_kernel = false;
    error = try_on_each_core(attributes, codes);
  }
  if (error == EOPNOTSUPP) return Message::of("this machine cannot interrupt a program for it");
  if (error != 0) return pmus_.explain(error, codes);

  for (unsigned level = codes.on_core ? kMostPrecise : 0; level > 0; --level) {
    attributes.precise_ip = level & 3;
    if (try_on_each_core(attributes, codes) == 0) break;
    attributes.precise_ip = 0;
  }
  name_event(codes, codes.codes[0], attributes);
  add_kind({.name = request.name, .unit = request.is_time() ? "ns" : ""}, attributes, codes);
  if (codes.partial) {
    findings_.add("note",
                  Message::of("sample:", request.name, " has no samples on some kinds of core, which lack it."));
  }
  return {};
}

void Sampler::adapt(std::size_t kind, const RingSet::Member& cpu, perf_event_attr& attributes) const {
  attributes.sample_stack_user = std::min(details_[kind].most_stack_bytes, stack_bytes_in(cpu.ring));
  // A core that lacks the counter gets an event that never fires, so that every CPU has the same number of events.
  const EventCodes& codes = details_[kind].codes;
  if (!codes.hybrid) return;
  if (const EventCode* code = pmus_.code_for(codes, cpu.cpu)) return name_event(codes, *code, attributes);
  name_event(codes, {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}}, attributes);
  attributes.precise_ip = 0;
}

Message Sampler::open_perf_events() {
  pid_ = static_cast<std::uint32_t>(getpid());
  clock_offset_ = time_namespace_offset();
  started_ = monotonic_now();
  next_sharing_check_ = started_ + 100 * kMillisecond;
  if (kind_count_ == 0) kinds_[kind_count_++] = sampled_event(0);
  kinds_[0].mmap = 1;
  next_cpu_check_ = started_ + kSecond;
  return watch_cpus(CpuSet::reachable());
}

// The new events open before the old ones close, so a tracepoint keeps calling perf before it calls ftrace.
Message Sampler::watch_cpus(const CpuSet& cpus) {
  cpus_ = cpus;
  Message reason = Message::of(kOutOfMemory);
  const auto threads = Mapped<ThreadTable>::make();
  auto events = Mapped<ProcessEvents>::make();
  if (!threads || !events || !events->open(std::span(kinds_).first(kind_count_), cpus, caller_, *threads, reason, this))
    return reason;
  if (events_) count_last_losses();
  events_ = std::move(events);
  roots_ = {};
  unwinder_->notice_new_module();
  return {};
}

// CPUs come online, and a container's cpuset grows. reachable() changes the caller's affinity for a moment, so it is
// not called on a thread of the program.
void Sampler::follow_cpus() {
  const CpuSet cpus = caller_.is_ours ? CpuSet::reachable() : CpuSet::of_this_thread();
  if (cpus_.contains(cpus)) return;
  if (const Message failure = watch_cpus(CpuSet::reachable()); !failure.empty())
    findings_.add("note", Message::of("CPUs that were added during the recording have no samples: ", failure, "."));
}

std::optional<int> Sampler::descriptor() const {
  return events_ ? std::optional(events_->rings().descriptor()) : std::nullopt;
}

void Sampler::stop() {
  events_ = {};
  if (timer_ && !timer_->stop()) timer_.release();
}

void Sampler::add_module(Module module, Nanos time) {
  if (module.path.starts_with("//") || (!module.path.starts_with('/') && module.path != "[vdso]")) return;
  module.bias = module.begin - module.offset;
  read_elf_file(module, notes_);
  unwinder_->modules().add(module, time);
}

void Sampler::write(const Sample& sample, const UnwoundStack& stack) {
  sink_.add_record({sample.site,
                    sample.time,
                    {sample.tid, static_cast<Word>(sample.cpu), sample.in_kernel ? 1U : 0U, sample.period,
                     sample.exact ? 1U : 0U, stack.whole ? 1U : 0U},
                    {as_text(stack.addresses)}});
}

UnwoundStack Sampler::stack_of(const PerfRecord& record, Nanos time) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  const Bytes chain = user_stack_of(record, stack_);
  if (record.registers.empty() || chain.empty()) return {chain.first(std::min(chain.size(), kWord))};
  const UnwoundStack unwound = unwinder_->unwind(registers_in(record.registers), record.stack, time);

  // The kernel's chain of frame pointers is not limited to the copy. If it passes through the last frame that was
  // unwound, it goes on from there.
  ByteWriter stack(spliced_);
  stack.bytes(chain.first(kWord));  // for a precise sample, this differs from the registers' address
  stack.bytes(unwound.addresses.subspan(kWord));
  const auto last = load<std::uint64_t>(stack.written().last(kWord).data());
  for (std::size_t at = std::min(stack.size(), chain.size()); at > 0 && !unwound.whole; at -= kWord) {
    if (load<std::uint64_t>(chain.data() + at - kWord) != last) continue;
    stack.bytes(unwinder_->leading_code_addresses(chain.subspan(at)));
    break;
  }
  return {stack.written(), unwound.whole};
}

void Sampler::read_sample(const PerfRecord& record, bool exact, int cpu) {
  const Nanos time = static_cast<Nanos>(record.time) + clock_offset_;
  const std::optional<ProcessEvents::Origin> origin = events_->origin_of(record.id);
  if (!origin) return;

  EventRoot& known = roots_[record.tid % roots_.size()];
  if (known.tid == record.tid && known.root != origin->root && time < known.seen + kSecond) return;
  known = {record.tid, origin->root, time};

  write(
      {details_[origin->kind].site, time, record.tid, cpu, record.in_kernel, kinds_[origin->kind].sample_period, exact},
      stack_of(record, time));
}

void Sampler::read_throttling(const PerfRecord& record, int cpu) {
  const std::optional<ProcessEvents::Origin> origin = events_->origin_of(record.id);
  if (!origin) return;
  Kind& kind = details_[origin->kind];
  const SiteId site = sink_.site({.flags = kOwnSite,
                                  .type = "samples_throttled",
                                  .name = kind.name,
                                  .fields = std::span(kUnwoundSampleFields).first(2)});
  sink_.add_record({site, static_cast<Nanos>(record.time) + clock_offset_, {record.tid, static_cast<Word>(cpu)}});
  if (std::exchange(kind.noted_throttling, true)) return;
  findings_.add("note", Message::of("The kernel throttled the samples of ", kind.name,
                                    ", so there are too few. Give it a longer period."));
}

void Sampler::read_record(const perf_event_header& header, Bytes body, int cpu) {
  const std::optional<PerfRecord> record = decode_perf_record(header, body, kSampleType, std::popcount(kRegisters));
  if (!record) return;
  if (record->lost != 0) sink_.add_lost(monotonic_now(), record->lost);
  if (header.type == PERF_RECORD_LOST) lost_records_ += record->lost;
  if (record->pid != pid_) return;
  if (header.type == PERF_RECORD_SAMPLE) read_sample(*record, (header.misc & PERF_RECORD_MISC_EXACT_IP) != 0, cpu);
  if (header.type == PERF_RECORD_THROTTLE) read_throttling(*record, cpu);
  if (header.type == PERF_RECORD_MMAP) {
    unwinder_->notice_new_module();
    Module module;
    module.path = record->text;
    module.begin = record->address;
    module.end = record->address + record->length;
    module.offset = record->offset;
    add_module(module, static_cast<Nanos>(record->time) + clock_offset_);
  }
}

void Sampler::note_sharing() {
  constexpr std::uint64_t kNearlyAll = 95;
  for (std::size_t index = 0; index < kind_count_ && events_; ++index) {
    Kind& kind = details_[index];
    if (!kind.codes.on_core || kind.noted_sharing) continue;
    const ProcessEvents::Totals totals = events_->totals_of(index);
    if (totals.enabled < 10 * kMillisecond) continue;
    const std::uint64_t percent = totals.running / (totals.enabled / 100);
    kind.noted_sharing = percent < kNearlyAll;
    if (!kind.noted_sharing) continue;
    findings_.add("note", Message::of("sample:", kind.name,
                                      " shared the PMU with other counters, and took samples for only about ", percent,
                                      "% of the time."));
  }
}

void Sampler::collect_from_timer() {
  timer_->follow_threads();
  if (timer_->misses_threads() && !std::exchange(noted_missed_threads_, true)) {
    findings_.add("note", "Some threads have no samples: there were more than 8,192, or more than ulimit -i allows.");
  }
  if (const std::uint64_t lost = timer_->samples().take_lost(); lost != 0) sink_.add_lost(monotonic_now(), lost);
  timer_->samples().drain([this](const TimerSample& sample) {
    const auto period = static_cast<std::uint64_t>(timer_->period()) * sample.periods;
    write({timer_site_, sample.time, sample.tid, sample.cpu, sample.in_kernel, period, false},
          unwinder_->unwind(sample.stack.registers, sample.stack.bytes(), sample.time));
  });
}

Nanos Sampler::collect(bool force) {
  // A wake-up costs as much as several samples, so drain seldom. A ring that is filling wakes the writer itself.
  const Nanos now = monotonic_now();
  if (!(events_ && events_->rings().needs_draining()) && !force && now < next_drain_) return next_wake_up();
  if (timer_) collect_from_timer();
  was_full_ = false;
  for (RingSet::Member& cpu : events_ ? events_->rings().members() : std::span<RingSet::Member>()) {
    const std::size_t largest =
        std::min(stack_bytes_in(cpu.ring) + sizeof(Path) + kRecordBytesBesideStack, record_buffer_.size());
    was_full_ |=
        cpu.ring.drain(std::span(record_buffer_).first(largest), [&](const perf_event_header& header, Bytes body) {
          read_record(header, body, cpu.cpu);
          return true;
        });
  }
  ever_full_ |= was_full_;
  unwinder_->name_jit_code(false);
  // A snapshot or a kill skips collect_last(), so check now too. Checks interrupt the program, so they grow rarer.
  if (now >= next_sharing_check_) {
    next_sharing_check_ = now + std::min(now - started_, 60 * kSecond);
    note_sharing();
  }
  if (events_ && !force && now >= next_cpu_check_) {
    next_cpu_check_ = now + kSecond;
    follow_cpus();
  }
  next_drain_ = next_multiple(kRingInterval, now);
  return next_wake_up();
}

Nanos Sampler::next_wake_up() const {
  return others_wake_writer_ != nullptr && *others_wake_writer_ ? kNever : next_drain_;
}

// A ring reports dropped samples only with its next record, so the last losses are read from the events themselves.
void Sampler::count_last_losses() {
  std::uint64_t lost = 0;
  for (std::size_t kind = 0; kind < kind_count_ && ever_full_; ++kind) lost += events_->totals_of(kind).lost;
  if (lost > lost_records_) sink_.add_lost(monotonic_now(), lost - lost_records_);
  lost_records_ = 0;
}

void Sampler::collect_last() {
  collect(true);
  note_sharing();
  if (events_) count_last_losses();
  if (was_full_ && counts_losses_ == false) {
    findings_.add("note", "A ring of samples was full at the end, so an uncounted number of the last ones is missing.");
  }
}

}  // namespace tacho
