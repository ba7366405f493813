// Tells the stall collector when each thread last recorded, from the headers of the threads' open blocks. It is large:
// make it part of a Mapped.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "collectors/stalls/activity.hpp"
#include "sdk/buffer/stream_writer.hpp"

namespace tacho {

class StreamActivity final : public ActivitySource {
 public:
  // NOLINTNEXTLINE(*-member-init): the tables stay untouched
  StreamActivity(StreamContext& streams, const std::atomic<std::uint32_t>& pauses)
      : streams_(streams), pauses_(pauses) {}

  // Notes that a thread is recording. Every active thread calls this in its slow path, at least once in 100 ms. Returns
  // whether the caller must wake the writer.
  bool announce() { return state_ != State::announced && state_.exchange(State::announced) == State::writer_asleep; }

  bool read(std::span<const ThreadActivity>& threads) override;
  Nanos last_announcement(Nanos now) override;
  bool wake_at_next_announcement() override;
  [[nodiscard]] std::uint64_t generation() const override;
  [[nodiscard]] bool is_paused() const override;

 private:
  enum class State { announced, seen_by_writer, writer_asleep };

  void find_streams();

  StreamContext& streams_;
  const std::atomic<std::uint32_t>& pauses_;
  std::atomic<State> state_ = State::announced;  // publishes nothing
  Nanos announced_at_ = 0;

  // read() calls find_streams() again when one of these has changed.
  std::uint64_t chunks_ = 0;
  std::uint64_t next_id_ = 0;
  std::size_t open_streams_ = 0;

  std::size_t count_ = 0;
  std::array<const Block*, kMostWatchedThreads> blocks_;
  std::array<ThreadActivity, kMostWatchedThreads> threads_;
};

}  // namespace tacho
