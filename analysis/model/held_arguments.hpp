// Arguments that outlive their event.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/read/event.hpp"
#include "analysis/model/by_thread.hpp"
#include "tools/analysis/parked.hpp"

namespace tacho {

class HeldArguments {
 public:
  // Further keys are not held.
  static constexpr std::size_t kMostKeys = 1024;

  // A key that is held already gets the new value.
  void merge(std::span<const Argument> arguments);
  void clear() { size_ = 0; }

  // Valid until the next call.
  std::span<const Argument> view();

 private:
  struct Text {
    std::string key;
    std::string bytes;
  };
  // Neither shrinks, so that holding arguments soon allocates nothing.
  std::vector<Argument> arguments_;
  std::vector<Text> texts_;
  std::size_t size_ = 0;
};

// Arguments for each open scope of each thread.
class ScopeArguments {
 public:
  // Call for every `begin`, with the arguments that are worth holding.
  void begin(const Thread& thread, std::span<const Argument> arguments = {});

  // Call for every `args`, `fiber_enter` and `fiber_leave`. It passes over other events.
  void follow(const Event& event);

  // Holds the counts of a `reading` as `count:NAME`, or as `count:NAME (estimate)`.
  void add_counts(const Event& reading);

  // Of the scope at this depth, from 0, even if it has just ended. Valid until the next call.
  std::span<const Argument> at(const Thread& thread, std::size_t depth);

  void erase(const Thread& thread) { held_.erase(thread); }

 private:
  void merge(const Thread& thread, std::span<const Argument> arguments);

  ByThread<std::vector<HeldArguments>> held_;
  Parked<HeldArguments> parked_;
};

}  // namespace tacho
