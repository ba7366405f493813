// The threads that are alive at the reader's position, and the streams that belong to them.
//
// A thread is one life of a tid. It is born at the first event on it or about it. It ends at the kernel's word, or with
// its stream where the kernel is not heard, or when a new thread shows up with its tid.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/reader/event.hpp"

namespace tacho {

struct LiveStream;

struct LiveThread : Thread {
  std::uint32_t recording_number = 0;
  LiveStream* stream = nullptr;
  bool had_stream = false;
  bool named_by_program = false;
};

struct LiveStream {
  LiveThread* thread = nullptr;  // null before its first event, and after its thread's exit
  std::string os_name;           // as its last segment gave it
  bool started = false;
};

class Threads {
 public:
  // Null if no live thread has this tid.
  [[nodiscard]] LiveThread* find(std::uint32_t recording_number, std::uint32_t tid);
  LiveThread& add(const Recording& recording, std::uint32_t recording_number, std::uint32_t tid);

  // The thread can no longer be found, but stays valid until forget_ended().
  void end(LiveThread& thread);
  void forget_ended();

  [[nodiscard]] std::size_t alive() const { return live_.size(); }

 private:
  static std::uint64_t key(std::uint32_t recording_number, std::uint32_t tid) {
    return std::uint64_t{recording_number} << 32 | tid;
  }

  std::unordered_map<std::uint64_t, std::unique_ptr<LiveThread>> live_;
  std::vector<std::unique_ptr<LiveThread>> ended_;
  std::vector<std::uint32_t> free_slots_;
  std::uint32_t slots_ = 0;
  std::uint64_t serials_ = 0;
};

}  // namespace tacho
