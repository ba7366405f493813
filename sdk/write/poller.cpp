#include "sdk/write/poller.hpp"

#include "sdk/session/description.hpp"

namespace tacho {

Nanos Poller::poll_collectors(bool everything) {
  const Nanos next = session_.collectors.collect(everything);
  // Publish new modules at once, so that a kill does not leave samples whose module is not listed.
  const Findings* findings = session_.collectors.findings();
  const std::size_t size = (findings != nullptr ? findings->records().size() : 0) + module_records().size();
  if (std::exchange(findings_size_, size) != size) publish_description(session_);
  return next;
}

void Poller::poll_collectors_at_end() {
  if (!other_threads_are_gone()) session_.collectors.collect_last();
  if (session_.collectors.findings() != nullptr || findings_size_ != module_records().size())
    publish_description(session_);
  poll_status();
}

void Poller::poll_status() {
  session_.crash.clear_if_expired();
  bool changed = false;
  const auto update = [&changed](auto& described, auto now) {
    changed |= described != now;
    described = now;
  };
  update(session_.lost_switch_records, session_.collectors.lost_switch_records());
  update(lost_records_, session_.collected.lost());
  update(is_private_, !session_.storage.why_private().empty());
  update(counter_failed_, session_.timeline.counter_has_failed());
  if (changed) publish_description(session_);
}

}  // namespace tacho
