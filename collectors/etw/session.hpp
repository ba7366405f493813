// One real-time ETW session, with the kernel's events, the providers' or both. It is large: make it part of a Mapped.
#pragma once

#include "collectors/etw/plan.hpp"
#include "collectors/etw/providers.hpp"
#include "collectors/selection/selection.hpp"

namespace tacho::etw {

class Session {
 public:
  Session(Api& api, Findings& findings, const Selection& selection)
      : api_(api), findings_(findings), selection_(selection), providers_(api, findings, selection.providers) {}

  static bool is_wanted(const Selection& selection);

  // These give each item of the selection that ETW could serve its source. start() returns whether the consumer has a
  // thread: then there is a session, with whatever could be had of the kernel, and the providers' turn comes.
  bool start(std::uint64_t recording, Consumer& consumer);
  void enable_providers(const InstalledProviders* installed);
  void refuse(std::string_view reason);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  // Empty if they are recorded.
  [[nodiscard]] std::string_view why_no_switches() const { return why_no_switches_; }
  void heard_from(const Guid& provider) { providers_.heard_from(provider); }

  // Nothing if the session has stopped.
  std::optional<Losses> control(Api::Control control);
  // Leaves the machine as it was found, but for the session itself, which then gets no more events.
  void silence();

 private:
  using Counters = std::array<Message, kMostCounters>;  // why each sample: item is missing

  void choose_counters(Counters& reasons);
  void enable_counters(Counters& reasons);
  Message create(bool kernel);
  void enable_kernel(Counters& reasons);
  Message enable_stacks();
  Status add_groups(std::span<const std::uint32_t> groups);
  void refuse_kernel(std::string_view reason);
  [[nodiscard]] FlagSet wanted_flags() const;

  Api& api_;
  Findings& findings_;
  const Selection& selection_;
  Providers providers_;
  Plan plan_;
  SessionName name_;
  Handle handle_ = 0;
  bool running_ = false;
  Groups groups_;
  Message why_no_switches_;
};

}  // namespace tacho::etw
