// One or several open trace files: their recordings, their chunks, and the names that have been read from them so far.
//
// Any number of TraceReaders can pass over it, one after another, and all see the same events however a file grows
// meanwhile. If a recording process is alive or was killed, the events in its buffer file are included. Nothing is
// written.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "formats/read/chunk_index.hpp"
#include "formats/read/read_plan.hpp"
#include "formats/read/vocabulary.hpp"
#include "formats/read/wall_clock.hpp"

namespace tacho {

// Clang 14 cannot compile libstdc++'s std::ranges::subrange.
struct RecordingRange {
  std::deque<Recording>::const_iterator first, after;

  [[nodiscard]] auto begin() const { return first; }
  [[nodiscard]] auto end() const { return after; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(after - first); }
  [[nodiscard]] const Recording& front() const { return *first; }
};

// Signs that the program's scopes do not pair up.
struct UnpairedScopes {
  // A scope seems to have ended on another thread than it began on, with no fiber to explain it.
  bool has_strayed = false;

  // How many scopes of each name were open when a scope around them ended or their thread or the program exited, or
  // piled up inside each other.
  std::map<NameId, std::uint64_t> unended;
};

struct OpenOptions {
  Progress progress = {};
  std::size_t threads = 0;  // 0 is as many as this process may use CPUs
  Grouping grouping = Grouping::by_machine_and_time;
  std::shared_ptr<const Redaction> redaction = {};
};

class Trace {
 public:
  // Checks every chunk. Throws UnreadableTrace.
  explicit Trace(const std::filesystem::path& path, Progress progress = {}, std::size_t threads = 0);

  // Takes what `make_index` lists.
  Trace(const std::function<ChunkIndex(ThreadPool&, const Progress&)>& make_index, OpenOptions options);

  // The same files with names and threads of their own, so that another thread can read them meanwhile.
  [[nodiscard]] std::unique_ptr<Trace> share() const { return std::unique_ptr<Trace>(new Trace(*this)); }

  // Never empty. A file has several only if it was merged.
  [[nodiscard]] const std::deque<Recording>& recordings() const { return index().recordings; }

  // Never empty. A single file has one.
  [[nodiscard]] const std::vector<RecordingGroup>& groups() const { return shared_->groups; }
  [[nodiscard]] RecordingRange recordings_of(std::size_t group) const {
    return {recordings().begin() + groups()[group].first_recording,
            recordings().begin() + groups()[group].after_recordings};
  }

  // From the start of the first recording to the end of the last, in one group.
  [[nodiscard]] TimeRange span(std::size_t group = 0) const { return groups()[group].span; }

  [[nodiscard]] const NameTable& names() const { return vocabulary_.names(); }
  [[nodiscard]] std::string_view name(NameId id) const { return names().text(id); }
  [[nodiscard]] std::string label(NameId id) const { return names().label(id); }

  // A sentence for each thing that is gone; empty for intact files. Reading may add to them. Where there are several
  // files, each sentence starts with the path of its own.
  [[nodiscard]] std::vector<std::string> damage() const;

  // What the last pass that read all of the trace found.
  [[nodiscard]] const UnpairedScopes& unpaired_scopes() const { return unpaired_; }

  // The first call for a group reads the anchors of all its chunks. Any thread may call this.
  [[nodiscard]] const WallClock& wall_clock(const Recording& recording) const;

  [[nodiscard]] bool has_several_files() const { return index().files.size() > 1; }

  // Of the first file that can be read.
  [[nodiscard]] std::uint32_t format_version() const;
  [[nodiscard]] std::uint64_t file_size() const;

  // The rest is for those who read its chunks.
  [[nodiscard]] const ChunkIndex& index() const { return shared_->index; }
  [[nodiscard]] const std::vector<ChunkPlace>& chunks() const { return index().chunks; }
  const std::vector<ChunkOutline>& outlines();
  [[nodiscard]] bool may_have(EventType type, std::size_t group);
  std::vector<PlannedChunk> plan(const ReadOptions& options);
  Vocabulary& vocabulary() { return vocabulary_; }
  ThreadPool& pool() { return pool_; }
  void found(UnpairedScopes unpaired) { unpaired_ = std::move(unpaired); }
  void show_progress(double share) const;
  // For work of several passes: the passes from now on make up this part of the whole.
  void set_progress_part(double from, double to) { progress_part_ = {from, to}; }

 private:
  struct GroupClocks {
    std::once_flag read;
    std::vector<WallClock> by_recording;
  };

  // Apart from what is made once when it is first needed, this does not change after the files have been opened.
  struct Shared {
    ChunkIndex index;
    std::vector<RecordingGroup> groups;
    std::once_flag outlined;
    std::vector<ChunkOutline> outlines;
    std::vector<GroupClocks> clocks;
  };

  Trace(const Trace& other)
      : pool_(other.pool_.size()), shared_(other.shared_), vocabulary_(other.vocabulary_.redaction()) {}

  Progress progress_;
  std::pair<double, double> progress_part_{0, 1};
  ThreadPool pool_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  Vocabulary vocabulary_;
  UnpairedScopes unpaired_;
};

// The damage of the files that hold a recording.
std::vector<std::string> damage_of(const Recording& recording);

// The time from which outputs count: the start of the recording's own file.
inline Nanos origin_of(const Trace& trace, const Recording& recording) {
  return trace.has_several_files() ? start_of(recording) : trace.span().from;
}

// The path of the file that holds this time of a recording.
const std::string& file_at(const Trace& trace, const Recording& recording, Nanos time);

// Nanoseconds since 1970 at a time of the trace, and the reverse. See WallClock.
inline Nanos wall_time_of(const Trace& trace, const Recording& recording, Nanos time) {
  return trace.wall_clock(recording).wall_time_of(time);
}
inline Nanos trace_time_of(const Trace& trace, const Recording& recording, Nanos wall_time) {
  return trace.wall_clock(recording).trace_time_of(wall_time);
}

}  // namespace tacho
