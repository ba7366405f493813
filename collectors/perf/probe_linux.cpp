#include "collectors/perf/probe.hpp"

#include <cerrno>
#include <ctime>

#include "collectors/perf/perf_ring.hpp"

namespace tacho {

perf_event_attr dummy_event() {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.size = sizeof attributes;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

int probe_switch_events() {
  perf_event_attr attributes = dummy_event();
  attributes.context_switch = 1;
  return PerfEvent(attributes, 0, -1, 0) ? 0 : errno;
}

std::optional<int> perf_paranoia() {
  std::array<char, 16> buffer{};
  int level = 0;
  const std::string_view text = trim(read_small_file("/proc/sys/kernel/perf_event_paranoid", buffer));
  return parse_number(text, level) ? std::optional(level) : std::nullopt;
}

Message explain_perf_refusal(int error) {
  if (error == PerfEvent::kNotTried) {
    return Message::of(
        "perf events were not tried, since a seccomp filter is in force and may kill the process for that; "
        "TACHO_COLLECT=CSWITCH tries them");
  }
  Message reason = Message::of("perf_event_open failed: ", Errno{error});
  if (const int level = perf_paranoia().value_or(0); error == EACCES && level > 2) {
    reason.append("; kernel.perf_event_paranoid is ", level, ", and must be 2 or less, even with CAP_PERFMON");
  } else if (error == EACCES || error == EPERM || error == ENOSYS) {
    reason.append("; a seccomp filter, a security module or the kernel forbids it");
  } else if (error == EMFILE) {
    reason.append("; each thread older than the recording needs a descriptor for each CPU");
  }
  return reason;
}

Message explain_ring_refusal(int error) {
  if (error != ENOMEM) return explain_perf_refusal(error);
  return Message::of(
      "the kernel's rings pass the limit on locked memory; raise ulimit -l or kernel.perf_event_mlock_kb");
}

}  // namespace tacho
