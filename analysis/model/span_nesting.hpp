// Gives the spans on tracks their depths and self times. A span is inside another if that covers it on the same track.
//
// Spans arrive late and in any order, so they are held back for a while. They come out in the order in which they went
// in.
#pragma once

#include <functional>
#include <vector>

#include "analysis/model/scope.hpp"
#include "formats/read/name_table.hpp"

namespace tacho {

class SpanNesting {
 public:
  using Deliver = std::function<void(const LooseScope& span)>;

  // Spans nest if no more than this many others were recorded between them.
  static constexpr std::size_t kReach = 4096;

  SpanNesting(const NameTable& names, bool keeps_arguments, Deliver deliver)
      : names_(names), keeps_arguments_(keeps_arguments), deliver_(std::move(deliver)) {}

  // For a `span` event, and the times that it gives.
  void add(const Event& event, TimeRange range);

  // Delivers the rest. Later spans nest only among themselves.
  void finish() {
    deliver_all_but(0);
    spans_.clear();
    delivered_ = 0;
  }

 private:
  static constexpr std::size_t kMostHeld = 8 * kReach;

  struct HeldSpan {
    const Site* site;
    NameId name;
    bool restored;
    Origin origin;
    TimeRange range;
    Nanos self = 0;
    std::size_t depth = 0;
  };

  void nest();
  void deliver_all_but(std::size_t kept);

  const NameTable& names_;
  bool keeps_arguments_;
  Deliver deliver_;
  std::vector<HeldSpan> spans_;
  std::size_t delivered_ = 0;  // the first of spans_, which stay for the sake of the later ones
  std::uint64_t added_ = 0;
  std::vector<HeldArguments> arguments_;  // a ring, by the number of the span
};

}  // namespace tacho
