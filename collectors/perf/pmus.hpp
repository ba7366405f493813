// Linux's PMUs, as sysfs describes them, and what a counter is called on each.
#pragma once

#include <linux/perf_event.h>

#include <span>

#include "collectors/perf/event_code.hpp"
#include "collectors/selection/counter_selection.hpp"
#include "platform/cpu_set.hpp"

namespace tacho {

CpuModel this_cpu_model();

class Pmus {
 public:
  struct Core {
    FixedText<32> name;
    std::uint32_t type = 0;
    CpuSet cpus;  // empty if it is the only kind
  };

  // `folder` must outlive it.
  explicit Pmus(std::string_view folder = "/sys/bus/event_source/devices", CpuModel cpu = this_cpu_model());

  // The PMU of each kind of core. It is empty on a machine without a PMU or without sysfs.
  [[nodiscard]] std::span<const Core> cores() const { return std::span(cores_).first(core_count_); }

  // Returns why the counter has no code here, or an empty message.
  Message encode(const CounterRequest& request, EventCodes& into) const;

  // On a hybrid CPU, picks the code for this core. Returns null if its kind of core has none.
  [[nodiscard]] const EventCode* code_for(const EventCodes& codes, int cpu) const;

  // Leaves out the kinds of core that refuse the counter, unless all do.
  static void keep_those_that_open(EventCodes& codes);

  // Explains an errno that perf_event_open gave for these codes.
  [[nodiscard]] Message explain(int error, const EventCodes& codes) const;

 private:
  std::string_view read(std::string_view pmu, std::string_view file, std::span<char> buffer) const;
  Message encode_named(const NamedCounter& counter, EventCodes& into) const;
  Message encode_raw(const CounterRequest& request, EventCodes& into) const;
  Message apply_terms(std::string_view pmu, std::string_view terms, bool may_name, EventCode& code) const;
  [[nodiscard]] bool lacks_common_event(std::string_view pmu, std::uint64_t config) const;

  std::string_view folder_;
  CpuModel cpu_;
  std::array<Core, kMostCoreKinds> cores_;
  std::size_t core_count_ = 0;
  bool more_cores_ = false;
};

// Sets the fields of `attributes` that say what to count.
void name_event(const EventCodes& codes, const EventCode& code, perf_event_attr& attributes);

}  // namespace tacho
