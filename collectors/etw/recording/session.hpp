// One real-time ETW session, with the kernel's events, the providers' or both. It must live in a Mapped.
#pragma once

#include "collectors/etw/plan.hpp"
#include "collectors/etw/recording/providers.hpp"
#include "collectors/selection/selection.hpp"

namespace tacho::etw {

class EtwSession {
 public:
  EtwSession(Api& api, Findings& findings, const Selection& selection)
      : api_(api), findings_(findings), selection_(selection), providers_(api, findings, selection.providers) {}

  static bool is_wanted(const Selection& selection);

  // These three report the source of each selected item that ETW serves. If start() returns true, the session runs with
  // the kernel events that were available, the consumer has its thread, and enable_providers() may follow.
  bool start(std::uint64_t recording, Consumer& consumer);
  void enable_providers(const InstalledProviders* installed);
  void refuse(std::string_view reason);

  [[nodiscard]] const SessionPlan& plan() const { return plan_; }
  // Empty if they are recorded.
  [[nodiscard]] std::string_view why_no_switches() const { return why_no_switches_; }
  void note_event_from(const Guid& provider) { providers_.note_event_from(provider); }

  // Returns nothing if the session has stopped.
  std::optional<Losses> control(Api::Control control);
  // For when the session cannot be stopped: turns its events off, and restores the machine's settings.
  void disable_events();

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
  SessionPlan plan_;
  SessionName name_;
  Handle handle_ = 0;
  bool running_ = false;
  Groups groups_;
  Message why_no_switches_;
};

}  // namespace tacho::etw
