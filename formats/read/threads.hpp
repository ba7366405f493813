// The threads that are alive at the reader's position, and the streams that belong to them.
//
// A thread is one life of a tid. It is born at the first event on it or about it. It ends at the kernel's word, or with
// its stream where the kernel is not heard, or when a new thread shows up with its tid.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/read/brought_scope.hpp"
#include "formats/read/event.hpp"

namespace tacho {

// Hands out small numbers, and takes them back.
class SlotNumbers {
 public:
  std::uint32_t take() {
    if (free_.empty()) return count_++;
    const std::uint32_t slot = free_.back();
    free_.pop_back();
    return slot;
  }
  void give_back(std::uint32_t slot) { free_.push_back(slot); }
  [[nodiscard]] std::size_t in_use() const { return count_ - free_.size(); }

 private:
  std::vector<std::uint32_t> free_;
  std::uint32_t count_ = 0;
};

struct LiveStream;

struct LiveThread : Thread {
  std::uint32_t recording_number = 0;
  LiveStream* stream = nullptr;
  bool had_stream = false;
  bool named_by_program = false;
  bool has_switched = false;

  // Around a fiber, `open` differs from what is open in the stream: it has the scopes that the fiber brought along, and
  // lacks those that a leave has parked and the stream has yet to end.
  std::vector<BroughtScope> brought;  // outermost first
  BroughtScope turn_start;            // the turn and level of the first scope that begins in this turn
  std::size_t carried = 0;            // how many of them were recorded
  std::size_t silent_ends = 0;        // ends that are still to come in the stream, and that close no scope of `open`
  std::size_t silent_depth = 0;       // they come when no more scopes than this are open
  [[nodiscard]] bool differs_from_stream() const { return fiber || silent_ends > 0; }
  [[nodiscard]] std::size_t stored_depth() const { return open.size() - carried + silent_ends; }
  [[nodiscard]] bool next_end_is_silent() const { return silent_ends > 0 && open.size() <= silent_depth; }

  // No event outside its stream concerns the thread from the reader's position until this time.
  Nanos undisturbed_until = 0;
};

struct LiveStream {
  LiveThread* thread = nullptr;  // null before its first event, and after its thread's exit
  std::string os_name;           // as its last segment gave it
  bool started = false;
};

class Threads {
 public:
  // A thread has the same serial whichever groups a pass reads.
  explicit Threads(std::size_t group = 0) : serials_(std::uint64_t{group} << 32) {}

  // Null if no live thread has this tid.
  [[nodiscard]] LiveThread* find(std::uint32_t recording_number, std::uint32_t tid) const;
  LiveThread& add(const Recording& recording, std::uint32_t recording_number, std::uint32_t tid);

  // The thread can no longer be found, but stays valid until forget_ended().
  void end(LiveThread& thread);
  void forget_ended();
  [[nodiscard]] bool has_ended() const { return !ended_.empty(); }

  template <class Visit>
  void each(const Visit& visit) const {
    for (const auto& [key, thread] : live_) visit(*thread);
  }
  [[nodiscard]] std::size_t alive() const { return live_.size(); }

 private:
  static std::uint64_t key(std::uint32_t recording_number, std::uint32_t tid) {
    return std::uint64_t{recording_number} << 32 | tid;
  }

  std::unordered_map<std::uint64_t, std::unique_ptr<LiveThread>> live_;
  std::vector<std::unique_ptr<LiveThread>> ended_;
  SlotNumbers slots_;
  std::uint64_t serials_;
};

}  // namespace tacho
