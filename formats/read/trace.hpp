// An open trace file: its recordings, its chunks, and the names that have been read from it so far.
//
// Any number of TraceReaders can pass over it, one after another, and all see the same events however the file changes
// meanwhile. If the recording process is alive or was killed, the events in its buffer file are included. Nothing is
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

// Signs that the program's scopes do not pair up.
struct UnpairedScopes {
  // A scope seems to have ended on another thread than it began on, with no fiber to explain it.
  bool has_strayed = false;

  // How many scopes of each name were open when a scope around them ended or their thread or the program exited, or
  // piled up inside each other.
  std::map<NameId, std::uint64_t> unended;
};

class Trace {
 public:
  // Checks every chunk. With 0 `threads` it uses all the CPUs that this process may. Throws UnreadableTrace.
  explicit Trace(const std::filesystem::path& path, Progress progress = {}, std::size_t threads = 0);

  // Never empty. A file has several only if it was merged.
  [[nodiscard]] const std::deque<Recording>& recordings() const { return index_.recordings; }

  // From the start of the first recording to the end of the last.
  [[nodiscard]] TimeRange span() const;

  [[nodiscard]] const NameTable& names() const { return vocabulary_.names(); }
  [[nodiscard]] std::string_view name(NameId id) const { return names().text(id); }
  [[nodiscard]] std::string label(NameId id) const { return names().label(id); }

  // A sentence for each thing that is gone; empty for an intact file. Reading may add to them.
  [[nodiscard]] const std::vector<std::string>& damage() const { return damage_.sentences(); }

  // What the last pass that read to the end of the trace found.
  [[nodiscard]] const UnpairedScopes& unpaired_scopes() const { return unpaired_; }

  // The first call reads every chunk's anchors. Any thread may call this.
  [[nodiscard]] const WallClock& wall_clock(const Recording& recording) const;

  [[nodiscard]] std::uint32_t format_version() const { return bytes_.header().value_or(FileHeader{}).version; }
  [[nodiscard]] std::uint64_t file_size() const { return bytes_.file_size(); }

  // The rest is for those who read its chunks.
  [[nodiscard]] const std::vector<ChunkPlace>& chunks() const { return index_.chunks; }
  Bytes payload(const ChunkPlace& place, std::vector<std::uint8_t>& room) const;
  const std::vector<ChunkOutline>& outlines();
  std::vector<PlannedChunk> plan(const ReadOptions& options);
  Vocabulary& vocabulary() { return vocabulary_; }
  ThreadPool& pool() { return pool_; }
  Damage& found_damage() { return damage_; }
  void found(UnpairedScopes unpaired) { unpaired_ = std::move(unpaired); }
  void show_progress(double share) const;
  // For work of several passes: the passes from now on make up this part of the whole.
  void set_progress_part(double from, double to) { progress_part_ = {from, to}; }

 private:
  Progress progress_;
  std::pair<double, double> progress_part_{0, 1};
  TraceBytes bytes_;
  ThreadPool pool_;
  Damage damage_;
  ChunkIndex index_;
  std::vector<ChunkOutline> outlines_;  // made when they are first needed
  Vocabulary vocabulary_;
  UnpairedScopes unpaired_;
  mutable std::once_flag wall_clocks_read_;
  mutable std::vector<WallClock> wall_clocks_;  // by recording
};

// Nanoseconds since 1970 at a time of the trace, and the reverse. See WallClock.
inline Nanos wall_time_of(const Trace& trace, const Recording& recording, Nanos time) {
  return trace.wall_clock(recording).wall_time_of(time);
}
inline Nanos trace_time_of(const Trace& trace, const Recording& recording, Nanos wall_time) {
  return trace.wall_clock(recording).trace_time_of(wall_time);
}

}  // namespace tacho
