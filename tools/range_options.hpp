// --from and --to.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/recording.hpp"
#include "formats/read/trace.hpp"
#include "tools/command.hpp"

namespace tacho {

// A time is "1.5s" after the trace's start, "-200ms" before its end, a `ts` of the JSON outputs, or a date and time.
class RangeOptions {
 public:
  Option from_option(std::string help) { return {"--from", &from_, std::move(help), "TIME"}; }
  Option to_option(std::string help) { return {"--to", &to_, std::move(help), "TIME"}; }

  [[nodiscard]] bool given() const { return from_ || to_; }

  // The range on the clock of each group of recordings, which is empty for one that lies outside it. Throws if a time
  // is malformed, or that is so for them all.
  [[nodiscard]] GroupRanges within(const Trace& trace) const;

 private:
  // Sets `problem` if the range has nothing of the group.
  TimeRange in_group(const Trace& trace, std::size_t group, std::string& problem) const;

  std::optional<std::string> from_;
  std::optional<std::string> to_;
};

}  // namespace tacho
