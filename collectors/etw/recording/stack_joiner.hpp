// Joins events to their call stacks, of which only the part outside the kernel is kept. It must live in a Mapped.
//
// ETW logs a stack as a separate event, with the time of the event that it belongs to. If the kernel cannot walk the
// user-mode stack at once, it logs only the kernel's part. The user-mode part then follows when the thread leaves the
// kernel, once for all such events.
#pragma once

#include "collectors/etw/recording/sorted_output.hpp"

namespace tacho::etw {

constexpr bool is_kernel_address(std::uint64_t address, std::size_t pointer_size) {
  return address >> (8 * pointer_size - 1) != 0;
}

class StackJoiner {
 public:
  StackJoiner(MachineState& machine, SortedOutput& output) : machine_(machine), output_(output) {}

  struct PendingEvent {
    SampleHeader sample;
    std::int64_t ticks;  // of the event
    // A `sample` is written without a stack too, with this address unless it is 0. A `stack` is not.
    std::optional<std::uint64_t> fallback_address;
  };
  void await(KnownThread& thread, const PendingEvent& what);

  // Handles a stack walk event. Returns false if it is malformed.
  bool take_walk(const EtwEvent& event);
  // Writes a stack that came attached to a provider's event.
  void write(const SampleHeader& sample, Bytes frames, std::size_t frame_size);

  void give_up_before(std::int64_t ticks);

 private:
  struct Entry : PendingEvent {
    std::uint64_t earlier;  // the number of the thread's entry before this one
    bool has_kernel_part = false;
    bool done = false;
  };

  Entry* entry_at(std::uint64_t number);
  Bytes user_frames(Bytes frames, std::size_t frame_size);
  void give_up(Entry& entry);

  MachineState& machine_;
  SortedOutput& output_;
  std::uint64_t oldest_ = 1;  // entries are numbered from 1
  std::uint64_t next_ = 1;
  std::array<std::uint64_t, 256> frames_;
  union {                               // so that the pages of unused entries stay untouched
    std::array<Entry, 16384> entries_;  // NOLINT(readability-identifier-naming): it is private
  };
};

}  // namespace tacho::etw
