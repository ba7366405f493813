// What is recorded of one long wait, and its event types as docs/format.md lists them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "collectors/common/event_sites.hpp"
#include "formats/time.hpp"
#include "platform/text.hpp"

namespace tacho {

// What a thread waits on.
struct WaitObject {
  using Name = FixedText<512>;

  std::string_view kind;        // one of the words of docs/format.md; empty if it is not known
  Name name;                    // a path, or a socket's protocol
  std::uint64_t id = 0;         // the address of a mutex or a futex, a child's pid, or the tid of a joined thread
  std::uint32_t holder = 0;     // of a mutex
  bool holder_is_gone = false;  // it is no live thread of this process
};

struct RecordedStall {
  static constexpr std::size_t kMostFrames = 64;

  // The wait began at some time between these two.
  Nanos earliest = 0;
  Nanos latest = 0;
  FixedText<32> call;  // empty in a page fault
  WaitObject object;
  std::size_t depth = 0;
  std::array<std::uint64_t, kMostFrames> addresses{};
};

inline constexpr std::array kStallFields = {kTid,
                                            FieldDescription{"earliest"},
                                            FieldDescription{"latest"},
                                            FieldDescription{"object_id"},
                                            FieldDescription{"holder"},
                                            FieldDescription{"holder_gone", FieldType::boolean},
                                            FieldDescription{"call", FieldType::string},
                                            FieldDescription{"object", FieldType::string},
                                            FieldDescription{"object_name", FieldType::string},
                                            FieldDescription{"addresses", FieldType::binary}};
// A call that its own thread has timed also has the time of its end, and the thread that ended it.
inline constexpr auto kTimedStallFields = [] {
  std::array<FieldDescription, kStallFields.size() + 2> fields = {FieldDescription{"ended"},
                                                                  FieldDescription{"waker_tid"}};
  std::ranges::copy(kStallFields, fields.begin() + 2);
  std::rotate(fields.begin(), fields.begin() + 2, fields.begin() + 3);  // `tid` stays the first
  return fields;
}();
inline constexpr std::array kStallEndFields = {kTid, FieldDescription{"last_seen"}};

constexpr SiteDescription kStallSite = {.flags = kThreadSite, .type = "stall", .fields = kStallFields};
constexpr SiteDescription kTimedStallSite = {.flags = kThreadSite, .type = "stall", .fields = kTimedStallFields};
// A stall's end may come after its thread's end, so this site lacks kAboutThread.
constexpr SiteDescription kStallEndSite = {.flags = kOwnSite, .type = "stall_end", .fields = kStallEndFields};

}  // namespace tacho
