#include "sdk/triggers/triggers.hpp"

#include "formats/write/about.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

// Each new description adds a chunk to a stream's file.
constexpr Nanos kDescriptionInterval = 2 * kSecond;

Message count_of(std::uint64_t count, std::string_view noun) {
  return Message::of(count, ' ', noun, count == 1 ? " was" : "s were");
}

}  // namespace

Triggers::Triggers(const Settings& settings, const Buffer& buffer) : buffer_(buffer), schedule_(settings, buffer) {
  if (rules_.parse(settings.triggers) && has_rules()) open_spans_.create();
}

void Triggers::interrupt(Nanos time) {
  if (!has_rules()) return;
  frames_.interrupt(time);
  fibers_.interrupt(time);
  open_spans_.clear();
}

bool Triggers::watches(std::string_view name) const { return rules_.strictest_for(name) != TriggerRules::kNone; }

void Triggers::scope_ended(std::string_view name, Nanos begin, Nanos end) {
  checker_.ended(rules_.strictest_for(name), name, begin, end);
}

void Triggers::scope_is_open(std::string_view name, Nanos begin, Nanos as_of) {
  if (as_of >= checker_.search_time()) checker_.still_open(rules_.strictest_for(name), name, begin);
}

void Triggers::sweep_starts() { checker_.start_search(monotonic_now()); }

void Triggers::sweep_ended(bool is_complete, bool is_last) {
  if (!has_rules() || !(is_complete || is_last)) return;
  has_swept_ = true;
  frames_.check();
  fibers_.check();
  open_spans_.for_each(checker_.search_time(), [this](TriggerRules::Index rule, Nanos begin) {
    checker_.still_open(rule, rules_[rule].pattern, begin);
  });
  // What seems open may have ended among events that were not encoded, or were not recorded.
  if (is_complete && buffer_.header().paused_since == 0) checker_.finish_search(is_last);
}

Triggers::Status Triggers::status() const {
  return {schedule_.skipped(), removed_snapshots_, failed_snapshots_, has_swept_ ? rules_.unused() : 0,
          frames_.has_overflowed() || fibers_.has_overflowed()};
}

bool Triggers::take_changes(bool at_once) {
  const Status now = status();
  if (now == described_) return false;
  const Nanos time = monotonic_now();
  if (!at_once && now.unused_rules == described_.unused_rules && time < next_description_) return false;
  described_ = now;
  next_description_ = time + kDescriptionInterval;
  return true;
}

void Triggers::describe(ByteWriter& out) const {
  const Status now = status();
  const auto note = [&out](std::uint64_t count, std::string_view noun, std::string_view rest) {
    if (count != 0) write_record(out, "note", count_of(count, noun).append(rest));
  };
  note(now.skipped.too_soon, "trigger", " passed over, for coming within TACHO_TRIGGER_INTERVAL of another.");
  note(now.skipped.past_limit, "trigger", " passed over, since TACHO_TRIGGER_LIMIT had been reached.");
  note(now.removed_snapshots, "older snapshot", " removed to make room for newer ones.");
  note(now.failed_snapshots, "snapshot", " asked for by triggers, but could not be saved.");
  if (now.unused_rules != 0) write_record(out, "note", rules_.describe_unused().append('.'));
  if (now.has_overflowed) {
    write_record(out, "note", "There were too many frames or fibers for TACHO_TRIGGER to watch them all.");
  }
}

}  // namespace tacho
