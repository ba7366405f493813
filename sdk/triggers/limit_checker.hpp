// Compares the durations of frames, scopes and spans with the limits of their rules, and fires the triggers.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "sdk/settings/trigger_rules.hpp"
#include "sdk/triggers/trigger_schedule.hpp"

namespace tacho {

class LimitChecker {
 public:
  LimitChecker(const TriggerRules& rules, TriggerSchedule& schedule) : rules_(rules), schedule_(schedule) {}

  [[nodiscard]] const TriggerRules& rules() const { return rules_; }

  // Any thread may call this, with signals blocked.
  void ended(TriggerRules::Index rule, std::string_view name, Nanos begin, Nanos end);

  // The functions below are for the writer, which searches for hangs in each sweep.
  void start_search(Nanos now);
  [[nodiscard]] Nanos search_time() const { return search_time_; }
  // Reports a frame, scope or span that was open at search_time(). It is a hang if over its limit by more than `grace`.
  void still_open(TriggerRules::Index rule, std::string_view name, Nanos begin, Nanos grace = 0);
  // Fires one trigger for the hangs that no snapshot has shown yet. Unless this is the last search, a hang that comes
  // too soon after another trigger is found again by a later one.
  void finish_search(bool is_last);

 private:
  const TriggerRules& rules_;
  TriggerSchedule& schedule_;

  Nanos search_time_ = 0;
  Nanos reported_until_ = 0;  // whatever became a hang by then has had its trigger
  Nanos hang_since_ = 0;      // of the one that passed its limit first; 0 if none was found
  TriggerSchedule::Reason hang_reason_;
};

}  // namespace tacho
