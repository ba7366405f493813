// Decides which triggers get a snapshot, and when it is due.
//
// A *hang* is a frame, scope or span that is over its limit and has not ended. Its snapshot is *provisional*: it does
// not hold back the next ordinary trigger, which is often that same frame's end, and whose snapshot then replaces it.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "formats/buffer/buffer.hpp"
#include "platform/sync.hpp"
#include "sdk/settings/settings.hpp"

namespace tacho {

// Any thread may use it, with signals blocked unless a function says otherwise.
class TriggerSchedule {
 public:
  using Reason = FixedText<256>;

  struct Snapshot {
    Reason reason;
    bool replaces_last = false;
  };

  struct Counts {
    std::uint64_t too_soon = 0;    // within TACHO_TRIGGER_INTERVAL of another trigger
    std::uint64_t past_limit = 0;  // of TACHO_TRIGGER_LIMIT

    bool operator==(const Counts&) const = default;
  };

  TriggerSchedule(const Settings& settings, const Buffer& buffer) : settings_(settings), buffer_(buffer) {}

  // Asks for a snapshot, or counts the trigger as skipped.
  void fire(std::string_view reason, Nanos time);
  // If fire() is sure to skip a trigger at this time, counts it and returns true. Signals need not be blocked.
  bool skip_if_too_soon(Nanos time);

  // Like fire(), for a hang that has been over its limit since `time`. If it is too soon, and `may_wait`, this does
  // nothing and returns false, so that the caller can try again while the hang lasts.
  bool fire_for_hang(std::string_view reason, Nanos time, bool may_wait);

  // When the snapshot that was asked for is due.
  [[nodiscard]] std::optional<Nanos> due() const;
  Snapshot take();

  [[nodiscard]] Counts skipped() const { return {too_soon_, past_limit_}; }

 private:
  [[nodiscard]] bool is_at_limit() const { return settings_.trigger_limit && granted_ >= *settings_.trigger_limit; }
  [[nodiscard]] Nanos least_interval() const { return std::max(settings_.trigger_interval, settings_.trigger_after); }
  [[nodiscard]] bool has_recorded_much_since(std::uint64_t head) const;
  void schedule(std::string_view reason, Nanos time, bool replaces_last);

  const Settings& settings_;
  const Buffer& buffer_;

  Mutex mutex_;  // takes no other lock
  Snapshot next_;
  std::uint64_t granted_ = 0;
  bool provisional_ = false;  // the snapshot that is due, or else the last one
  Nanos next_hang_allowed_at_ = 0;
  std::atomic<Nanos> next_trigger_allowed_at_ = 0;
  std::atomic<Nanos> due_ = 0;  // publishes `head_at_trigger_`
  std::atomic<std::uint64_t> head_at_trigger_ = 0;
  std::atomic<std::uint64_t> too_soon_ = 0;
  std::atomic<std::uint64_t> past_limit_ = 0;
};

}  // namespace tacho
