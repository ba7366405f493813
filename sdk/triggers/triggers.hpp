// A recording's triggers. Slow scopes and frames are found as they are encoded, so recording threads pay nothing, and
// hangs are found in the writer's sweeps. Spans come through sdk/record/span_watch.hpp.
#pragma once

#include <atomic>

#include "formats/bytes.hpp"
#include "formats/write/watcher.hpp"
#include "sdk/triggers/fiber_watch.hpp"
#include "sdk/triggers/frame_watch.hpp"
#include "sdk/triggers/open_spans.hpp"

namespace tacho {

class Triggers final : public Watcher {
 public:
  static constexpr std::size_t kMaxDescriptionBytes = 6 * sizeof(Message);

  Triggers(const Settings& settings, const Buffer& buffer);

  [[nodiscard]] bool has_rules() const { return !rules_.empty(); }
  [[nodiscard]] const TriggerRules& rules() const { return rules_; }
  [[nodiscard]] TriggerSchedule& schedule() { return schedule_; }
  [[nodiscard]] OpenSpans& open_spans() { return open_spans_; }

  // The recording was paused or resumed. A frame or span that is open across a pause is not checked.
  void interrupt(Nanos time);

  // The writer calls these around each sweep. It is complete if it has encoded every event up to its start.
  [[nodiscard]] bool wants_sweep() const { return frames_.wants_check() || fibers_.wants_check(); }
  void sweep_starts();
  void sweep_ended(bool is_complete, bool is_last);
  // The writer counts the snapshots that it has removed, and those that it could not save.
  void count_removed_snapshot() { ++removed_snapshots_; }
  void count_failed_snapshot() { ++failed_snapshots_; }
  // Whether describe() has something new to say. A count that keeps rising is reported only every few seconds, unless
  // `at_once` is set.
  bool take_changes(bool at_once);

  // Writes notes about skipped triggers, and about rules that have matched nothing.
  void describe(ByteWriter& out) const;

  [[nodiscard]] bool watches(std::string_view name) const override;
  void scope_ended(std::string_view name, Nanos begin, Nanos end) override;
  void scope_is_open(std::string_view name, Nanos begin, Nanos as_of) override;
  void frame_marked(std::string_view name, Nanos time, bool starts_frame) override {
    frames_.marked(name, time, starts_frame);
  }
  void fiber_entered(const Place& place, std::uint64_t fiber, std::uint64_t breaks, std::uint64_t first_mark) override {
    fibers_.entered(place, fiber, breaks, first_mark);
  }
  void fiber_parked(const Place& place, const ParkedScope& scope) override { fibers_.parked(place, scope); }
  void fiber_forgotten(const Place& place) override { fibers_.forgotten(place); }
  void fiber_scope_ended(const Place& place, std::uint64_t mark) override { fibers_.scope_ended(place, mark); }

 private:
  struct Status {
    TriggerSchedule::Counts skipped;
    std::uint64_t removed_snapshots = 0;
    std::uint64_t failed_snapshots = 0;
    std::uint32_t unused_rules = 0;
    bool has_overflowed = false;

    bool operator==(const Status&) const = default;
  };

  [[nodiscard]] Status status() const;

  const Buffer& buffer_;
  TriggerRules rules_;
  TriggerSchedule schedule_;
  LimitChecker checker_{rules_, schedule_};
  FrameWatch frames_{checker_};
  FiberWatch fibers_{checker_, buffer_};
  OpenSpans open_spans_;

  std::atomic<bool> has_swept_ = false;  // until then, no rule has had a chance to match
  std::atomic<std::uint64_t> removed_snapshots_ = 0;
  std::atomic<std::uint64_t> failed_snapshots_ = 0;
  Status described_;
  Nanos next_description_ = 0;
};

}  // namespace tacho
