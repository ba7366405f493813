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

  // The range on the trace's clock. Throws if a time is malformed, or the range is empty or lies outside the trace.
  [[nodiscard]] TimeRange within(const Trace& trace) const;

 private:
  std::optional<std::string> from_;
  std::optional<std::string> to_;
};

}  // namespace tacho
