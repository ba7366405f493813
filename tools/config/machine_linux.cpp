// Asks the collectors themselves where it can, and starts none of them.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <vector>

#include "collectors/ftrace/tracefs.hpp"
#include "collectors/perf/probe.hpp"
#include "collectors/sampling/sampler.hpp"
#include "collectors/selection/selection.hpp"
#include "tools/config/machine.hpp"
#include "tools/system/perf_request.hpp"

namespace tacho {
namespace {

class NoSink final : public EventSink {
 public:
  void add_record(const Record& /*record*/) override {}
  void add_lost(Nanos /*time*/, std::uint64_t /*count*/) override {}
  SiteId site(const SiteDescription& /*description*/) override { return 0; }
  std::size_t open_batch(std::size_t /*wanted*/) override { return 0; }
  void add(SiteId /*site*/, Nanos /*time*/, std::initializer_list<Word> /*values*/) override {}
  void add_named(SiteId /*site*/, Nanos /*time*/, std::string_view /*name*/,
                 std::initializer_list<Word> /*values*/) override {}
  void close_batch(bool /*has_changes*/) override {}
};

// `add` adds an event to a Sampler, and returns the reason if that fails.
template <class Add>
std::string try_sampler(const Add& add) {
  NoSink sink;
  const auto findings = Mapped<Findings>::make();
  const auto sampler = findings ? Mapped<Sampler>::make(sink, *findings, CollectorThread{}) : Mapped<Sampler>();
  if (!sampler) throw std::bad_alloc();
  return add(*sampler).c_str();
}

std::string why_no_software_samples(bool at_kernel_event) {
  return try_sampler([&](Sampler& sampler) {
    return sampler.add({.name = "trial",
                        .type = PERF_TYPE_SOFTWARE,
                        .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                        .belongs_to_next = at_kernel_event});
  });
}

const KernelFlag& flag_named(std::string_view name) {
  return *std::ranges::find(kernel_flags(), name, &KernelFlag::name);
}

}  // namespace

struct Machine::Knowledge {
  Tracefs tracefs;
  std::vector<std::string> tracepoints;  // listed when they are first needed
};

Machine::Machine() : knowledge_(std::make_unique<Knowledge>()) { allow_requested_perf_events(); }
Machine::~Machine() = default;

std::string Machine::why_no_tracepoint(std::string_view patterns) {
  auto& [tracefs, tracepoints] = *knowledge_;
  if (!tracefs.refusal().empty()) return tracefs.refusal().c_str();
  if (tracepoints.empty()) {
    std::ifstream available(tracefs.path("available_events").c_str());
    for (std::string line; std::getline(available, line); tracepoints.push_back(line)) {
      std::ranges::replace(line, ':', '/');
    }
  }
  const bool has_one =
      std::ranges::any_of(tracepoints, [&](const std::string& one) { return any_matches(patterns, one); });
  return has_one ? "" : "this kernel has no tracepoint " + std::string(patterns);
}

std::string Machine::why_no_flag(std::string_view flag) {
  const KernelFlag& source = flag_named(flag);
  if (!source.has_source()) return std::string(source.meaning);
  if ((source.builtin & kCpuSamples) != 0 && SamplingTimer::why_unavailable().empty()) return "";
  if ((source.builtin & (kCpuSamples | kMajorFaults)) != 0) return why_no_software_samples(false);
  if ((source.builtin & (kSwitches | kThreadLife)) != 0) {
    const int error = probe_switch_events();
    if (error == 0) return "";
    if (source.tracepoints.empty()) return explain_perf_refusal(error).c_str();
  }
  return source.tracepoints.empty() ? "" : why_no_tracepoint(source.tracepoints);
}

std::string Machine::why_no_stacks(std::string_view flag) {
  const KernelFlag& source = flag_named(flag);
  if (!source.has_source() || (source.builtin & (kCpuSamples | kMajorFaults)) != 0) return why_no_flag(flag);
  if ((source.builtin & kSwitches) != 0) return why_no_software_samples(true);
  if (source.tracepoints.empty()) return "it has no events that a thread raises";
  const std::string refusal = why_no_tracepoint(source.tracepoints);
  return refusal.empty() ? why_no_software_samples(true) : refusal;
}

std::string Machine::why_no_provider(std::string_view /*name*/) { return "ETW is a part of Windows"; }

std::string Machine::why_no_samples(const CounterRequest& request) {
  return try_sampler([&](Sampler& sampler) { return sampler.add_counter(request); });
}

CpuModel Machine::cpu() { return this_cpu_model(); }

std::uint64_t Machine::memory_bytes() { return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_size(); }

}  // namespace tacho
