// Reads a trace as one stream of events in which time never falls and each thread's scopes nest.
//
// Memory follows the number of names and of live threads, not the length of the trace. If the recording process is
// alive or was killed, the events that are still in its buffer file are read too. Nothing is changed.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "formats/read/event.hpp"
#include "formats/read/recording.hpp"

namespace tacho {

// Nothing can be read: the file is missing, no trace, or of a newer version. what() names the cause but not the file.
class UnreadableTrace : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class TraceReader {
 public:
  // Gets the share of the work that is done, from 0 to 1, about once a chunk.
  using Progress = std::function<void(double)>;

  // Checks every chunk, and so takes time in proportion to the file. Throws UnreadableTrace.
  explicit TraceReader(const std::filesystem::path& path, Progress progress = {});
  TraceReader(const TraceReader&) = delete;
  TraceReader& operator=(const TraceReader&) = delete;
  ~TraceReader();

  // A new reader at the start of the same events, however the file or a live process's buffer has changed since. Both
  // use the same NameIds, but each has its own Recordings and Threads.
  [[nodiscard]] TraceReader another_pass() const;

  // The next event, valid until the next call; null at the end. Damage never throws.
  const Event* next();

  // For a caller that wants only the times of scopes, and many times faster: some of the begins and ends that directly
  // follow the last begin or end on its thread, without their arguments; empty if there are none. They may run ahead of
  // other threads' events, so next() may then go back in time, but never ahead of an event about a thread, such as a
  // switch.
  std::span<const ScopeStep> next_scopes();

  // How many times so far events have been lost or a pause has ended: what began before may have ended unseen.
  [[nodiscard]] std::uint64_t breaks() const;

  // The same for the program's own events in one recording, with damage counted too and each pause only once.
  [[nodiscard]] std::uint64_t interruptions(const Recording& recording) const;

  // Whether a scope seems to have ended on another thread than it began on, with no fiber to explain it. Complete once
  // next() has returned null.
  [[nodiscard]] bool has_strayed_scopes() const;

  // How many scopes of each name seem to lack an end in the program: those that were open when a scope around them
  // ended or their thread or the program exited, and those that piled up inside each other. Complete once next() has
  // returned null.
  [[nodiscard]] std::map<NameId, std::uint64_t> unended_scopes() const;

  // Complete from the start, and never empty. A file has several only if it was merged.
  [[nodiscard]] const std::deque<Recording>& recordings() const;

  // The thread that has this tid at the current event, or null.
  [[nodiscard]] const Thread* find_thread(const Recording& recording, std::uint32_t tid) const;

  // The name as the program wrote it, which several NameIds may share. Valid as long as the reader.
  [[nodiscard]] std::string_view name(NameId id) const;
  [[nodiscard]] Name full_name(NameId id) const;

  // What to show for a name: "read", or "net/read" if another category has a "read" too. Final once any pass has ended.
  [[nodiscard]] std::string label(NameId id) const;

  // A sentence for each thing that is gone; empty for an intact file. Complete once next() has returned null.
  [[nodiscard]] const std::vector<std::string>& damage() const;

  [[nodiscard]] std::uint32_t format_version() const;
  [[nodiscard]] std::uint64_t file_size() const;

 private:
  struct Shared;
  class Merge;
  explicit TraceReader(std::shared_ptr<Shared> shared);

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<Merge> merge_;
};

}  // namespace tacho
