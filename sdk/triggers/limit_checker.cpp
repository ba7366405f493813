#include "sdk/triggers/limit_checker.hpp"

namespace tacho {
namespace {

// Leaves room in a reason for what follows the name.
constexpr std::size_t kLongestName = 200;
std::string_view shortened(std::string_view name) { return name.substr(0, kLongestName); }

}  // namespace

void LimitChecker::ended(TriggerRules::Index rule, std::string_view name, Nanos begin, Nanos end) {
  if (rule == TriggerRules::kNone || end - begin <= rules_[rule].limit || schedule_.skip_if_too_soon(end)) return;
  schedule_.fire(TriggerSchedule::Reason::of(shortened(name), " took ", (end - begin) / kMicrosecond, " us"), end);
}

void LimitChecker::start_search(Nanos now) {
  search_time_ = now;
  hang_since_ = 0;
}

void LimitChecker::still_open(TriggerRules::Index rule, std::string_view name, Nanos begin, Nanos grace) {
  if (rule == TriggerRules::kNone || search_time_ - begin - grace <= rules_[rule].limit) return;
  const Nanos since = begin + rules_[rule].limit;
  if (since + grace < reported_until_ || (hang_since_ != 0 && hang_since_ <= since)) return;
  hang_since_ = since;
  hang_reason_.assign(shortened(name), " had not ended after ", (search_time_ - begin) / kMicrosecond, " us");
}

void LimitChecker::finish_search(bool is_last) {
  if (hang_since_ != 0 && schedule_.fire_for_hang(hang_reason_, hang_since_, !is_last)) reported_until_ = search_time_;
}

}  // namespace tacho
