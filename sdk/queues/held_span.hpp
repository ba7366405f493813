// A span's name and arguments, from its submission until its times are known.
#pragma once

#include <tacho/tacho.h>

#include <cstdint>
#include <cstdlib>

#include "formats/time.hpp"
#include "sdk/queues/span_sites.hpp"

namespace tacho {

// Zeroed memory is a valid one. It keeps its heap block for the next span, so holding one soon allocates nothing.
class HeldSpan {
 public:
  // The track, the begin, the end and the submission's id come before the program's arguments.
  static constexpr std::uint32_t kOwnFields = 4;

  // Returns false if there is no memory.
  bool hold(SpanSites& sites, const tacho_detail_event& event, std::uint64_t id);
  void free_memory() { std::free(args_); }

  void record_submission() const;
  void record(tacho_text track, TimeRange time) const;

  [[nodiscard]] SpanSites& sites() const { return *sites_; }

 private:
  SpanSites* sites_;
  tacho_detail_event event_;
  tacho_arg* args_;  // followed by their texts
  std::size_t room_;
};

}  // namespace tacho
