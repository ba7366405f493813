#include "formats/read/trace.hpp"

#include <algorithm>
#include <cmath>

#include "platform/cpu_set.hpp"

namespace tacho {
namespace {

// The share of a command's work that checking the chunks is taken to be.
constexpr double kIndexShare = 0.1;

}  // namespace

Trace::Trace(const std::filesystem::path& path, Progress progress, std::size_t threads)
    : Trace(
          [&](ThreadPool& pool, const Progress& show) {
            auto file = std::make_shared<OpenedFile>();
            file->path = reinterpret_cast<const char*>(path.u8string().c_str());
            return index_chunks(std::move(file), pool, show);
          },
          {std::move(progress), threads}) {}

Trace::Trace(const std::function<ChunkIndex(ThreadPool&, const Progress&)>& make_index, OpenOptions options)
    : progress_(std::move(options.progress)),
      pool_(options.threads > 0 ? options.threads : std::max<std::size_t>(CpuSet::of_this_thread().count(), 1)),
      vocabulary_(options.redaction) {
  ChunkIndex& index = shared_->index = make_index(pool_, [this](double done) {
    if (progress_) progress_(done * kIndexShare);
  });
  shared_->groups = group_recordings(index, options.grouping);
  shared_->clocks = std::vector<GroupClocks>(groups().size());
  for (Recording& recording : index.recordings) {
    std::erase_if(recording.metadata, [&](const auto& entry) {
      return options.redaction && options.redaction->hides_metadata(entry.first);
    });
  }
  if (!index.has_gaps) return;
  // A scope that began in a missing piece is restored with its own time, which may be before any chunk's.
  for (const PlannedChunk& chunk : plan({.scope_arguments = false})) {
    Recording& recording = index.recordings[chunk.place->recording];
    recording.first_event = std::min(recording.first_event.value_or(chunk.time), chunk.time);
    TimeRange& span = shared_->groups[recording.group].span;
    span.from = std::min(span.from, start_of(recording));
  }
}

std::vector<std::string> Trace::damage() const {
  std::vector<std::string> all;
  for (const std::shared_ptr<OpenedFile>& file : index().files) {
    for (const std::string& sentence : file->damage.sentences())
      all.push_back(has_several_files() ? file->path + ": " + sentence : sentence);
  }
  return all;
}

std::vector<std::string> damage_of(const Recording& recording) {
  std::vector<std::string> all;
  for (const OpenedFile* file : recording.files) std::ranges::copy(file->damage.sentences(), std::back_inserter(all));
  return all;
}

const std::string& file_at(const Trace& trace, const Recording& recording, Nanos time) {
  const RecordingGroup& group = trace.groups()[recording.group];
  for (std::size_t at = group.first_chunk; at < group.after_chunks && recording.files.size() > 1; ++at) {
    const ChunkPlace& place = trace.chunks()[at];
    if (place.recording == recording.number && place.header.last >= time) return place.file->path;
  }
  return recording.files.back()->path;
}

std::uint32_t Trace::format_version() const {
  const std::optional<TraceBytes>& bytes = recordings().front().files.front()->bytes;
  return (bytes ? bytes->header() : std::nullopt).value_or(FileHeader{}).version;
}

std::uint64_t Trace::file_size() const {
  const std::optional<TraceBytes>& bytes = recordings().front().files.front()->bytes;
  return bytes ? bytes->file_size() : 0;
}

const WallClock& Trace::wall_clock(const Recording& recording) const {
  const RecordingGroup& group = groups().at(recording.group);
  GroupClocks& clocks = shared_->clocks[recording.group];
  std::call_once(clocks.read, [&] { clocks.by_recording = read_wall_clocks(index(), group); });
  return clocks.by_recording.at(recording.number - group.first_recording);
}

const std::vector<ChunkOutline>& Trace::outlines() {
  std::call_once(shared_->outlined, [this] { shared_->outlines = outline_chunks(index(), pool_); });
  return shared_->outlines;
}

bool Trace::may_have(EventType type, std::size_t group) {
  const std::span all = std::span(outlines()).first(groups()[group].after_chunks);
  return std::ranges::any_of(all.subspan(groups()[group].first_chunk),
                             [type](const ChunkOutline& any) { return any.types[static_cast<std::size_t>(type)]; });
}

std::vector<PlannedChunk> Trace::plan(const ReadOptions& options) {
  const bool needs_outlines = index().has_gaps || !options.ranges.empty();
  const std::span known = needs_outlines ? outlines() : std::span<const ChunkOutline>();
  std::vector<PlannedChunk> plan;
  for (const RecordingGroup& group : options.group ? std::span(groups()).subspan(*options.group, 1) : groups())
    std::ranges::move(plan_reading(index(), group, known, options), std::back_inserter(plan));
  return plan;
}

void Trace::show_progress(double share) const {
  if (progress_)
    progress_(kIndexShare + (1 - kIndexShare) * std::lerp(progress_part_.first, progress_part_.second, share));
}

}  // namespace tacho
