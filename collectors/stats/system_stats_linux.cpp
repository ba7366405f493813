#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

#include "collectors/common/descriptor_space.hpp"
#include "collectors/common/proc_text.hpp"
#include "collectors/perf/perf_ring.hpp"
#include "collectors/perf/probe.hpp"
#include "collectors/stats/system_stats.hpp"
#include "platform/clock.hpp"
#include "platform/process.hpp"

namespace tacho {
namespace {

using Definition = SystemStats::Definition;
using enum Definition::Kind;

constexpr std::uint64_t kSectorBytes = 512;
constexpr std::uint64_t kKibibyte = 1024;
#if defined(__x86_64__)
constexpr bool kOnX86 = true;
#else
constexpr bool kOnX86 = false;
#endif

bool parse_cpu(std::string_view word, int& cpu) {
  return word.size() > 3 && equal_ignoring_case(word.substr(0, 3), "cpu") && parse_number(word.substr(3), cpu) &&
         cpu >= 0 && cpu < CpuSet::kMaxCpus;
}

// Whether other disks count this one's I/O too. A virtual disk has no device. A multipath NVMe disk has a subsystem for
// its device, and hidden disks for its paths; only those count on every version of Linux.
bool passes_io_on(std::string_view disk) {
  const auto device = Message::of("/sys/block/", disk, "/device");
  return !file_status(device.c_str()) || file_status(Message::of(device, "/iopolicy").c_str());
}

}  // namespace

Mapped<SystemStats> SystemStats::start(CollectorContext& context) {
  if (!context.wants(kAllStats)) return {};
  auto stats = Mapped<SystemStats>::make(context);
  const std::uint32_t given = stats ? stats->given_ : 0;
  for (const Builtin builtin : {kMachineMemory, kProcessMemory}) {
    if ((given & builtin) == 0) context.refusal(builtin).assign(kNoProc);
  }
  if (context.selection.stats) context.findings.source("stats", given != 0 ? "" : kNoProc);
  return stats;
}

SystemStats::SystemStats(CollectorContext& context)
    : sink_(context.sink),
      wanted_(context.selection.builtins()),
      interval_(context.selection.stats_interval),
      next_reading_(monotonic_now() + interval_) {
  // Counting each CPU's switches needs privilege, and descriptors that the program cannot close or reuse.
  if ((wanted_ & kOtherStats) != 0 && context.caller.own_descriptors) open_switch_counters(context.caller);

  read_all();
  for (std::size_t counter = 0; counter < kThrottled; ++counter) {
    const Definition& definition = definitions()[counter];
    if ((definition.builtin & wanted_) == 0) continue;
    if (seen_[counter]) given_ |= definition.builtin;
    context.findings.source(definition.name,
                            seen_[counter] ? Message() : Message::of("it is not in ", definition.origin, " here"));
  }
}

struct SystemStats::SwitchCounter {
  int cpu;
  PerfEvent event;
};

// Opens a counter for every CPU, or for none.
void SystemStats::open_switch_counters(const CollectorThread& caller) {
  switch_memory_ = Mapping::anonymous(CpuSet::kMaxCpus * sizeof(SwitchCounter));
  perf_event_attr attributes = dummy_event();
  attributes.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
  attributes.exclude_kernel = 0;
  DescriptorSpace space(caller);
  const CpuSet online = CpuSet::online();
  for (int cpu = 0; switch_memory_ && cpu < CpuSet::kMaxCpus; ++cpu) {
    if (!online.has(cpu)) continue;
    PerfEvent event(attributes, ~0U, cpu, 0);
    if (!event || !space.keep(event.file())) return close_switch_counters();
    new (switch_counters().data() + switch_count_++) SwitchCounter{cpu, std::move(event)};
  }
}

std::span<SystemStats::SwitchCounter> SystemStats::switch_counters() const {
  return {reinterpret_cast<SwitchCounter*>(switch_memory_.data()), switch_count_};
}

void SystemStats::close_switch_counters() {
  std::ranges::destroy(switch_counters());
  switch_count_ = 0;
}

SiteId SystemStats::add_site(EventSink& sink, Counter counter, bool by_cpu) {
  const Definition& definition = definitions()[counter];
  const std::array fields = {
      FieldDescription{"value", definition.kind == share ? FieldType::real : FieldType::unsigned_integer},
      FieldDescription{"cpu"}};
  return sink.site({.flags = kOwnSite,
                    .type = "counter",
                    .name = definition.name,
                    .fields = std::span(fields).first(by_cpu ? 2 : 1),
                    .category = definition.builtin == kProcessMemory ? "process" : "machine",
                    .unit = definition.unit,
                    .detail = definition.kind == delta ? "delta" : "absolute"});
}

void SystemStats::put(Counter counter, std::optional<std::uint64_t> value, int cpu, std::uint64_t whole) {
  if (!value) return;
  seen_[counter] = true;
  const Definition& definition = definitions()[counter];
  Word word = *value;
  if (definition.kind != absolute) {
    Reading& last = last_[static_cast<std::size_t>(cpu) + 1][counter];
    // The kernel counts CPU time in ticks, and a share needs at least one.
    if (definition.kind == share && last.taken && whole == last.whole) return;
    const Reading before = std::exchange(last, {true, *value, whole});
    // A total falls when a device is removed.
    if (!before.taken || *value < before.value || whole < before.whole) return;
    word -= before.value;
    if (definition.kind == share) {
      word = std::bit_cast<Word>(
          std::min(100.0, 100 * static_cast<double>(word) / static_cast<double>(whole - before.whole)));
    }
  }

  SiteId& site = sites_[counter][cpu == kNoCpu ? 0 : 1];
  if (site == 0) site = add_site(sink_, counter, cpu != kNoCpu);
  if (cpu == kNoCpu) return sink_.add_record({site, now_, {word}});
  sink_.add_record({site, now_, {word, static_cast<Word>(cpu)}});
}

// The first line names the CPUs, and each further line has a count for each. The error counts are not per CPU.
void SystemStats::read_interrupts(Counter counter, const char* path) {
  std::string_view text = read(path);
  std::size_t cpus = 0;
  std::string_view heading = take_until(text, "\n");
  for (int cpu = 0; cpus < columns_.size() && parse_cpu(take_word(heading), cpu);) columns_[cpus++] = {cpu, 0};
  while (!text.empty()) {
    std::string_view line = take_until(text, "\n");
    if (const std::string_view name = trim(take_until(line, ":")); name == "ERR" || name == "MIS" || name == "Err")
      continue;
    for (auto& [cpu, sum] : std::span(columns_).first(cpus)) sum += number_in(take_word(line)).value_or(0);
  }
  for (const auto& [cpu, sum] : std::span(columns_).first(cpus)) put(counter, sum, cpu);
}

void SystemStats::read_disks() {
  std::optional<std::uint64_t> read_bytes;
  std::optional<std::uint64_t> written_bytes;
  Directory disks("/sys/block");
  while (const char* name = disks.next()) {
    if (passes_io_on(name)) continue;
    const std::string_view stat = read(Message::of("/sys/block/", name, "/stat").c_str());
    if (stat.empty()) continue;
    read_bytes = read_bytes.value_or(0) + number_in(stat, 2).value_or(0) * kSectorBytes;
    written_bytes = written_bytes.value_or(0) + number_in(stat, 6).value_or(0) * kSectorBytes;
  }
  put(kDiskRead, read_bytes);
  put(kDiskWritten, written_bytes);
}

void SystemStats::read_network() {
  std::optional<std::uint64_t> received;
  std::optional<std::uint64_t> sent;
  for (std::string_view text = read("/proc/thread-self/net/dev"); !text.empty();) {
    std::string_view line = take_until(text, "\n");
    take_until(line, ":");
    if (line.empty()) continue;
    received = received.value_or(0) + number_in(line).value_or(0);
    sent = sent.value_or(0) + number_in(line, 8).value_or(0);
  }
  put(kReceived, received);
  put(kSent, sent);
}

void SystemStats::read_cpus() {
  const std::string_view stat = read("/proc/stat");
  if (switch_count_ == 0) put(kSwitchCount, value_of(stat, "ctxt"));
  for (const auto& [cpu, event] : switch_counters()) {
    std::uint64_t count = 0;
    if (syscall(SYS_read, event.file().descriptor(), &count, sizeof count) > 0) put(kSwitchCount, count, cpu);
  }

  for (std::string_view text = stat; text.starts_with("cpu");) {
    std::string_view line = take_until(text, "\n");
    int cpu = kNoCpu;
    const bool single = parse_cpu(take_word(line), cpu);
    std::array<std::uint64_t, 8> ticks{};  // user, nice, system, idle, iowait, irq, softirq, steal
    std::uint64_t whole = 0;
    for (std::uint64_t& part : ticks) whole += part = number_in(take_word(line)).value_or(0);
    if (!single) {
      put(kIoWait, ticks[4], kNoCpu, whole);
      continue;
    }
    put(kIdle, ticks[3] + ticks[4], cpu, whole);
  }
}

// Before Linux 5.19 on x86, a read of scaling_cur_freq interrupts that CPU, and sleeps for 10 ms unless there was a
// recent one. /proc/cpuinfo has the same figure, and sleeps once for all CPUs. Without cpufreq its figure is a
// constant.
void SystemStats::read_frequencies() {
  const auto path_of = [](int cpu) {
    return Message::of("/sys/devices/system/cpu/cpu", cpu, "/cpufreq/scaling_cur_freq");
  };
  if (!file_status(path_of(0).c_str())) return;
  int cpu = 0;
  if (kOnX86 && kernel_version() < std::pair(5, 19)) {
    for (std::string_view text = read("/proc/cpuinfo"); !text.empty();) {
      std::string_view value = take_until(text, "\n");
      const std::string_view key = trim(take_until(value, ":"));
      if (key == "processor" && !(parse_number(trim(value), cpu) && cpu < CpuSet::kMaxCpus)) return;
      if (key != "cpu MHz") continue;
      const std::optional<std::uint64_t> megahertz = number_in(take_until(value, "."));
      if (megahertz) put(kFrequency, (*megahertz * 1000 + number_in(value).value_or(0)) * 1000, cpu);
    }
    return;
  }
  for (const CpuSet online = CpuSet::online(); cpu < CpuSet::kMaxCpus; ++cpu) {
    const auto kilohertz = online.has(cpu) ? number_in(read(path_of(cpu).c_str())) : std::nullopt;
    if (kilohertz) put(kFrequency, *kilohertz * 1000, cpu);
  }
}

void SystemStats::read_contention() {
  std::string_view text = read("/proc/pressure/cpu");
  const std::string_view some = take_until(text, "\n");
  put(kContention, number_in(some.substr(some.rfind('=') + 1)), kNoCpu,
      static_cast<std::uint64_t>(now_ / kMicrosecond));
}

void SystemStats::read_machine_memory() {
  const std::string_view text = read("/proc/meminfo");
  const std::optional<std::uint64_t> total = value_of(text, "MemTotal:", kKibibyte);
  const std::optional<std::uint64_t> free = value_of(text, "MemFree:", kKibibyte);
  if (total && free) put(kUsed, *total - *free);
  put(kFree, free);
  put(kBuffers, value_of(text, "Buffers:", kKibibyte));
}

void SystemStats::read_process() {
  const std::string_view status = read("/proc/thread-self/status");
  put(kResident, value_of(status, "VmRSS:", kKibibyte));
  put(kVirtual, value_of(status, "VmSize:", kKibibyte));
  put(kAnonymous, value_of(status, "RssAnon:", kKibibyte));
}

Nanos SystemStats::collect(bool force) {
  const Nanos now = monotonic_now();
  if (force || now >= next_reading_) read_all();
  // Readings stay on a fixed schedule, and those that were missed are skipped.
  if (now >= next_reading_) next_reading_ += next_multiple(interval_, now - next_reading_);
  return next_reading_;
}

void SystemStats::read_all() {
  now_ = monotonic_now();
  if ((wanted_ & kProcessMemory) != 0) read_process();
  if ((wanted_ & kMachineMemory) != 0) read_machine_memory();
  if ((wanted_ & kOtherStats) == 0) return;
  read_contention();
  read_cpus();
  read_frequencies();
  read_interrupts(kSoftInterrupts, "/proc/softirqs");
  read_interrupts(kInterrupts, "/proc/interrupts");
  read_disks();
  read_network();
}

}  // namespace tacho
