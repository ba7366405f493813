#include <algorithm>
#include <cerrno>

#include "collectors/perf/perf_ring.hpp"
#include "collectors/perf/pmus.hpp"
#include "collectors/perf/probe.hpp"
#include "platform/file.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace tacho {
namespace {

constexpr std::string_view kNoPmu = "this machine has no PMU, or its hypervisor hides it";
constexpr std::array<std::string_view, 3> kConfigs = {"config", "config1", "config2"};

std::optional<std::uint64_t> decimal_or_hex(std::string_view text) {
  std::uint64_t number = 0;
  return parse_decimal_or_hex(text, number) ? std::optional(number) : std::nullopt;
}

CoreKind kind_of(std::string_view pmu) {
  if (pmu == "cpu_atom") return CoreKind::efficient;
  return pmu == "cpu_lowpower" ? CoreKind::low_power : CoreKind::main;
}

bool is_arm(std::string_view pmu) { return pmu.starts_with("armv"); }

// Before Linux 6.6, a generic event cannot say which of several Arm PMUs it means. So there each PMU is asked for the
// architecture's common event, by its name in sysfs.
std::string_view arm_event_for(std::string_view counter) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 16> kEvents = {{
      {"cycles", "cpu_cycles"},
      {"instructions", "inst_retired"},
      {"cache-references", "l1d_cache"},
      {"cache-misses", "l1d_cache_refill"},
      {"branches", "br_retired"},
      {"branch-misses", "br_mis_pred"},
      {"stalled-cycles-frontend", "stall_frontend"},
      {"stalled-cycles-backend", "stall_backend"},
      {"L1-dcache-loads", "l1d_cache"},
      {"L1-dcache-load-misses", "l1d_cache_refill"},
      {"L1-icache-load-misses", "l1i_cache_refill"},
      {"LLC-loads", "ll_cache_rd"},
      {"LLC-load-misses", "ll_cache_miss_rd"},
      {"dTLB-loads", "l1d_tlb"},
      {"dTLB-load-misses", "l1d_tlb_refill"},
      {"iTLB-load-misses", "l1i_tlb_refill"},
  }};
  for (const auto& [name, event] : kEvents) {
    if (name == counter) return event;
  }
  return {};
}

// Spreads the value's bits over those that a format such as "config:0-7,32-35" names. Returns false if they do not fit.
bool place_bits(std::string_view format, std::uint64_t value, EventCode& code) {
  const auto index = static_cast<std::size_t>(std::ranges::find(kConfigs, take_until(format, ":")) - kConfigs.begin());
  if (index == kConfigs.size()) return false;
  while (!format.empty()) {
    std::string_view range = take_until(format, ",");
    const std::uint64_t first = decimal_or_hex(take_until(range, "-")).value_or(0);
    const std::uint64_t last = std::min<std::uint64_t>(decimal_or_hex(range).value_or(first), 63);
    for (std::uint64_t bit = first; bit <= last; ++bit, value >>= 1) {
      code.config[index] = (code.config[index] & ~(1ULL << bit)) | (value & 1) << bit;
    }
  }
  return value == 0;
}

}  // namespace

#if defined(__x86_64__)
CpuModel this_cpu_model() {
  unsigned signature = 0;
  std::array<unsigned, 3> vendor{};
  std::array<unsigned, 3> unused{};
  __get_cpuid(0, &signature, vendor.data(), &vendor[2], &vendor[1]);
  __get_cpuid(1, &signature, unused.data(), &unused[1], &unused[2]);
  return CpuModel::from_cpuid({reinterpret_cast<const char*>(vendor.data()), sizeof vendor}, signature);
}
#else
CpuModel this_cpu_model() { return {}; }
#endif

Pmus::Pmus(std::string_view folder, CpuModel cpu) : folder_(folder), cpu_(cpu) {
  std::array<char, 1024> buffer{};
  Directory devices(Message::of(folder).c_str());
  while (const char* entry = devices.next()) {
    // PMUs outside the cores have a `cpumask` instead.
    const std::string_view name = entry;
    const std::string_view cpus = read(name, "cpus", buffer);
    if (cpus.empty() && name != "cpu") continue;
    Core core{FixedText<32>::of(name), 0, CpuSet::parse(cpus).value_or(CpuSet())};
    if (!parse_number(read(name, "type", buffer), core.type)) continue;
    more_cores_ = core_count_ == cores_.size();
    if (more_cores_) break;
    std::size_t place = core_count_++;
    for (; place > 0 && cores_[place - 1].type > core.type; --place) cores_[place] = cores_[place - 1];
    cores_[place] = core;
  }
}

std::string_view Pmus::read(std::string_view pmu, std::string_view file, std::span<char> buffer) const {
  return trim(read_small_file(Message::of(folder_, '/', pmu, '/', file).c_str(), buffer));
}

Message Pmus::encode(const CounterRequest& request, EventCodes& into) const {
  into = {};
  const Message refusal = request.named != nullptr ? encode_named(*request.named, into) : encode_raw(request, into);
  into.hybrid = into.on_core && core_count_ > 1;
  into.partial = into.hybrid && (into.size < core_count_ || more_cores_);
  // Core events count only in user mode unless a modifier says otherwise, so that a count does not depend on the user's
  // privileges. Other events mostly happen in the kernel, so they count there too.
  into.in_user = request.in_user || !request.has_modifier();
  into.in_kernel = request.in_kernel || (!request.has_modifier() && !into.on_core);
  return refusal;
}

Message Pmus::encode_named(const NamedCounter& counter, EventCodes& into) const {
  using Kind = NamedCounter::Kind;
  if (counter.kind == Kind::software) {
    into.codes[into.size++] = {PERF_TYPE_SOFTWARE, {counter.code}, PERF_TYPE_SOFTWARE};
    return {};
  }
  into.on_core = true;
  const std::array<Core, 1> unlisted = {{{{}, PERF_TYPE_RAW, {}}}};
  for (const Core& core : core_count_ > 0 ? cores() : unlisted) {
    if (counter.kind != Kind::by_model && core_count_ > 1 && is_arm(core.name)) {
      EventCode code{core.type, {}, core.type};
      const std::string_view event = arm_event_for(counter.name);
      if (!event.empty() && apply_terms(core.name, event, true, code).empty()) into.codes[into.size++] = code;
    } else if (counter.kind != Kind::by_model) {
      const std::uint64_t which_pmu = core_count_ > 1 ? std::uint64_t{core.type} << 32 : 0;
      const std::uint32_t type = counter.kind == Kind::cache ? PERF_TYPE_HW_CACHE : PERF_TYPE_HARDWARE;
      into.codes[into.size++] = {type, {which_pmu | counter.code}, core.type};
    } else if (const auto code = code_on(cpu_, kind_of(core.name), static_cast<ModelEvent>(counter.code))) {
      into.codes[into.size++] = {core.type, {*code}, core.type};
    }
  }
  if (into.size > 0) return {};
  if (core_count_ == 0) return Message::of(kNoPmu);
  Message refusal = Message::of("no code for it is known on this CPU");
  if (cpu_.family != 0) refusal.append(" (family 0x", Hex{cpu_.family}, ", model 0x", Hex{cpu_.model}, ')');
  return refusal.append("; if its manual has one, give that as cpu/event=0x..,umask=0x../");
}

Message Pmus::encode_raw(const CounterRequest& request, EventCodes& into) const {
  const std::string_view pmu = request.pmu;
  for (const Core& core : cores()) {
    if (pmu != "cpu" && pmu != core.name.view()) continue;
    into.on_core = true;
    EventCode& code = into.codes[into.size++] = {core.type, {}, core.type};
    if (const Message refusal = apply_terms(core.name, request.terms, true, code); !refusal.empty()) return refusal;
    if (lacks_common_event(core.name, code.config[0])) return Message::of(core.name, " has no such event");
  }
  if (into.on_core) return {};
  if (request.uses_core_pmu() && core_count_ == 0) return Message::of(kNoPmu);

  std::array<char, 32> buffer{};
  EventCode& code = into.codes[into.size++];
  if (!parse_number(read(pmu, "type", buffer), code.type)) return Message::of("this machine has no PMU named ", pmu);
  if (!read(pmu, "cpumask", buffer).empty()) return Message::of(pmu, " counts for the whole machine, not for a thread");
  code.pmu = code.type;
  return apply_terms(pmu, request.terms, true, code);
}

Message Pmus::apply_terms(std::string_view pmu, std::string_view terms, bool may_name, EventCode& code) const {
  while (!terms.empty()) {
    std::string_view text = take_until(terms, ",");
    const std::string_view key = take_until(text, "=");
    std::array<char, 256> buffer{};
    const auto whole = FixedText<32>::of(key, ":0-63");
    const std::string_view format =
        std::ranges::count(kConfigs, key) != 0 ? whole.view() : read(pmu, Message::of("format/", key), buffer);
    if (!format.empty()) {
      const std::optional<std::uint64_t> value = text.empty() ? 1 : decimal_or_hex(text);
      if (!value || !place_bits(format, *value, code)) return Message::of(pmu, "'s ", key, " cannot be ", text);
      continue;
    }
    const std::string_view event = may_name && text.empty() ? read(pmu, Message::of("events/", key), buffer) : "";
    if (!event.empty()) {
      if (const Message refusal = apply_terms(pmu, event, false, code); !refusal.empty()) return refusal;
    } else if (!key.starts_with('r') || !parse_number(key.substr(key.starts_with("r0x") ? 3 : 1), code.config[0], 16)) {
      return Message::of(pmu, " has no term or event named ", key);
    }
  }
  return {};
}

// An Arm core accepts any code, and counts 0 for one that it lacks. Of the first 64, sysfs lists those that it has.
bool Pmus::lacks_common_event(std::string_view pmu, std::uint64_t config) const {
  if (!is_arm(pmu) || config >= 0x40) return false;
  Directory events(Message::of(folder_, '/', pmu, "/events").c_str());
  while (const char* name = events.next()) {
    EventCode code;
    if (apply_terms(pmu, name, true, code).empty() && code.config[0] == config) return false;
  }
  return true;
}

const EventCode* Pmus::code_for(const EventCodes& codes, int cpu) const {
  for (const Core& core : cores()) {
    const auto code = std::ranges::find(codes.all(), core.type, &EventCode::pmu);
    if (core.cpus.has(cpu) && code != codes.all().end()) return &*code;
  }
  return nullptr;
}

void Pmus::keep_those_that_open(EventCodes& codes) {
  if (codes.size < 2) return;
  EventCodes kept = codes;
  kept.size = 0;
  for (const EventCode& code : codes.all()) {
    perf_event_attr attributes = dummy_event();
    name_event(codes, code, attributes);
    if (PerfEvent(attributes, 0, code.cpu, 0)) kept.codes[kept.size++] = code;
  }
  kept.partial |= kept.size < codes.size;
  if (kept.size > 0) codes = kept;
}

Message Pmus::explain(int error, const EventCodes& codes) const {
  if (error == ENOENT && codes.on_core && core_count_ == 0) return Message::of(kNoPmu);
  if (error == ENOENT || error == EINVAL || error == EOPNOTSUPP || error == ENODEV) {
    return Message::of("this ", codes.on_core ? "CPU" : "kernel", " does not have it (perf_event_open: ", Errno{error},
                       ')');
  }
  if (error == EMFILE) return Message::of("the process has no descriptors to spare; raise ulimit -n");
  if (error == EACCES && codes.in_kernel && perf_paranoia() == 2) {
    return Message::of("counting in the kernel needs CAP_PERFMON, or kernel.perf_event_paranoid at 1 or less");
  }
  return explain_perf_refusal(error);
}

void name_event(const EventCodes& codes, const EventCode& code, perf_event_attr& attributes) {
  attributes.type = code.type;
  attributes.config = code.config[0];
  attributes.config1 = code.config[1];
  attributes.config2 = code.config[2];
  attributes.exclude_user = codes.in_user ? 0 : 1;
  attributes.exclude_kernel = codes.in_kernel ? 0 : 1;
  attributes.exclude_hv = attributes.exclude_kernel;
}

}  // namespace tacho
