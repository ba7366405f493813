// The trace that a command reads, and what the user must be told about it.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/trace_reader.hpp"
#include "analysis/model/thread_clock.hpp"
#include "tools/command.hpp"
#include "tools/output/json_writer.hpp"
#include "tools/output/progress_bar.hpp"

namespace tacho {

class Input {
 public:
  // Throws, naming the file, if nothing can be read.
  explicit Input(const std::string& path);

  TraceReader& reader() { return *reader_; }

  // Call before printing anything that may reach the terminal.
  void hide_progress() { progress_.hide(); }

  // The rest is for when all events have been read.

  // The events that are known to be lost, and whether there can be no more.
  [[nodiscard]] std::uint64_t lost() const;
  [[nodiscard]] bool knows_losses() const;

  // A sentence for each thing that the trace lacks, apart from damage.
  [[nodiscard]] std::vector<std::string> caveats() const;

  // The members `lost`, `damage`, `sources` and `notes`.
  void write_caveats(JsonWriter& json) const;

  void tell_caveats();

  // Tells of any damage, and returns the exit status.
  int finish();

 private:
  std::string path_;
  ProgressBar progress_;
  std::optional<TraceReader> reader_;
};

// --symbols, for the commands that name addresses.
Option symbols_option();

// "game (pid 12)", not yet printable.
std::string process_label(const Recording& recording);

// The time from which a user counts, and the last one at which anything was recorded.
Nanos start_of(const Recording& recording);
Nanos end_of(const Recording& recording);
// The start, or the first event where older ones have made room.
Nanos kept_from(const Recording& recording);
// The end, but no later than a pause in which it ended: a frame or a span may end unseen in one.
Nanos watched_until(const Recording& recording);
// From the start of the first recording to the end of the last.
TimeRange span_of(const std::deque<Recording>& recordings);
Nanos start_of(const TraceReader& reader);
Nanos end_of(const TraceReader& reader);

void write_source(JsonWriter& json, const Source& source);

}  // namespace tacho
