#include "formats/read/recording_groups.hpp"

#include <algorithm>
#include <set>

namespace tacho {
namespace {

// Each recording of a group needs a few decoded chunks in memory.
constexpr std::size_t kMostInGroup = 32;

using Members = std::vector<Recording*>;

std::string_view clock_of(const Recording& recording) {
  return recording.boot.empty() ? recording.host : recording.boot;
}

std::vector<Members> split_into_groups(Members all) {
  std::ranges::stable_sort(all, {}, [](const Recording* any) { return std::pair(clock_of(*any), kept_from(*any)); });
  std::vector<Members> groups;
  Nanos reached = 0;
  for (Recording* recording : all) {
    const bool joins = !groups.empty() && groups.back().size() < kMostInGroup &&
                       clock_of(*groups.back().front()) == clock_of(*recording) && kept_from(*recording) < reached;
    if (!joins) groups.emplace_back();
    groups.back().push_back(recording);
    reached = std::max(joins ? reached : 0, end_of(*recording));
  }
  std::ranges::stable_sort(groups, {}, [](const Members& any) { return any.front()->start_wall; });
  return groups;
}

void keep_pids_apart(std::deque<Recording>& recordings, bool across_machines) {
  std::set<std::pair<std::string_view, std::uint32_t>> taken;
  std::uint32_t spare = kFirstSparePid;
  for (Recording& recording : recordings) {
    recording.pid = recording.os_pid;
    while (!taken.emplace(across_machines ? "" : std::string_view(recording.host), recording.pid).second)
      recording.pid = spare++;
  }
}

}  // namespace

std::vector<RecordingGroup> group_recordings(ChunkIndex& index, Grouping grouping) {
  std::vector<Members> members(1);
  for (Recording& recording : index.recordings) members.front().push_back(&recording);
  if (index.files.size() > 1 && grouping == Grouping::one_group) {
    std::ranges::stable_sort(members.front(), {}, [](const Recording* any) { return start_of(*any); });
  } else if (index.files.size() > 1) {
    members = split_into_groups(std::move(members.front()));
  }

  std::deque<Recording> recordings;
  std::vector<std::uint32_t> new_numbers(index.recordings.size());
  std::vector<RecordingGroup> groups(members.size());
  for (std::uint32_t number = 0; number < groups.size(); ++number) {
    RecordingGroup& group = groups[number];
    group.first_recording = group.after_recordings = static_cast<std::uint32_t>(recordings.size());
    for (Recording* recording : members[number]) {
      group.span = {std::min(group.span.from, start_of(*recording)), std::max(group.span.to, end_of(*recording))};
      recording->number = new_numbers[recording->number] = group.after_recordings++;
      recording->group = number;
      recordings.push_back(std::move(*recording));
    }
  }
  index.recordings = std::move(recordings);
  keep_pids_apart(index.recordings, groups.size() == 1);

  const auto group_of = [&](const ChunkPlace& place) { return index.recordings[place.recording].group; };
  for (ChunkPlace& place : index.chunks) place.recording = new_numbers[place.recording];
  std::ranges::stable_sort(index.chunks, {}, group_of);
  for (std::size_t number = 0, chunk = 0; number < groups.size(); ++number) {
    groups[number].first_chunk = chunk;
    while (chunk < index.chunks.size() && group_of(index.chunks[chunk]) == number) ++chunk;
    groups[number].after_chunks = chunk;
  }
  return groups;
}

}  // namespace tacho
