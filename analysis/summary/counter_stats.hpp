// The figures of one counter.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "analysis/model/thread_clock.hpp"
#include "analysis/summary/series.hpp"
#include "formats/read/event.hpp"

namespace tacho {

class CounterStats {
 public:
  // For a `counter` event, or a `kernel` event from which `value` is derived. A value that is not `counted` only ends
  // the one before it.
  void add(const Event& event, const Argument& value, bool counted);

  // Each last value stands until its recording ends, or until `until` if that is sooner.
  void finish(Nanos until);

  // Each value is weighted by how long it stood. Amounts, and values that stood for no time at all, have their plain
  // mean. It is an integer where a double could not hold it.
  [[nodiscard]] std::optional<Argument> mean() const;

  [[nodiscard]] bool has_only_integers() const { return all_integers_; }

  bool is_the_programs = true;   // and not the OS's
  bool is_of_intervals = false;  // a value is about the time since the one before, and does not stand until the next
  bool additive = false;         // its values are amounts, whose sum means something
  std::uint64_t count = 0;
  Argument last;
  std::optional<Argument> least;  // both ignore NaN
  std::optional<Argument> greatest;
  long double sum = 0;
  std::optional<Series> plot;  // is filled in if it is there

 private:
  struct Standing {
    Nanos since;
    long double value;
  };
  struct WeightedSum {
    long double sum = 0;  // of the differences from `origin_`, which keeps large integers exact
    long double weight = 0;
  };

  void weigh(const Standing& standing, Nanos until);

  // Each process has a value of its own, and so has each CPU of a per-CPU counter.
  std::map<std::pair<const Recording*, std::uint64_t>, std::optional<Standing>> standing_;
  std::map<std::pair<const Recording*, std::uint64_t>, Nanos> last_times_;  // the same, for `is_of_intervals`
  bool all_integers_ = true;
  long double origin_ = 0;
  WeightedSum by_time_;
  WeightedSum by_count_;
};

}  // namespace tacho
