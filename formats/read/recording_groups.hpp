// A *group* is recordings that ran at the same time on one machine. The reader merges their events into one timeline,
// and takes the groups one after another. So memory does not follow the number of traces, and nothing that happened on
// one machine is related to another machine's clock.
#pragma once

#include <algorithm>
#include <vector>

#include "formats/read/chunk_index.hpp"

namespace tacho {

// Its recordings, and its chunks, follow each other in the index.
struct RecordingGroup {
  std::uint32_t first_recording = 0;
  std::uint32_t after_recordings = 0;
  std::size_t first_chunk = 0;
  std::size_t after_chunks = 0;
  TimeRange span = {kNever, 0};  // from the start of its first recording to the end of its last
};

enum class Grouping : std::uint8_t { by_machine_and_time, one_group };

// Reorders the index by groups, of which the earliest is first, and gives each recording its number, group and pid. The
// recordings of a single file are always one group.
std::vector<RecordingGroup> group_recordings(ChunkIndex& index, Grouping grouping);

// A range of time for each group, since their clocks differ.
class GroupRanges {
 public:
  GroupRanges(TimeRange of_all = {}) noexcept : of_all_(of_all) {}
  explicit GroupRanges(std::vector<TimeRange> by_group) : ranges_(std::move(by_group)) {}

  const TimeRange& operator[](std::size_t group) const { return ranges_.empty() ? of_all_ : ranges_[group]; }

  [[nodiscard]] bool is_all() const {
    return of_all_ == TimeRange() && std::ranges::all_of(ranges_, [](TimeRange any) { return any == TimeRange(); });
  }

 private:
  TimeRange of_all_;
  std::vector<TimeRange> ranges_;
};

}  // namespace tacho
