// The traces that a command reads, and what the user must be told about them.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/trace.hpp"
#include "tools/command.hpp"
#include "tools/output/json_writer.hpp"
#include "tools/output/progress_bar.hpp"

namespace tacho {

class Input {
 public:
  // Both use the threads that TACHO_JOBS allows, and throw, naming the file, if nothing can be read.
  explicit Input(const std::string& path, OpenOptions options = {});
  explicit Input(const std::vector<std::string>& files_or_folders, OpenOptions options = {});

  // The file's path, or a few words for several.
  [[nodiscard]] const std::string& name() const { return name_; }

  Trace& trace() { return *trace_; }

  // Call before printing anything that may reach the terminal.
  void hide_progress() { progress_.hide(); }

  // The functions below may be called only after all events have been read.

  // The events that are known to be lost, and whether there can be no more.
  [[nodiscard]] std::uint64_t lost() const;
  [[nodiscard]] bool knows_losses() const;

  // A sentence for each thing that the trace lacks, apart from damage.
  [[nodiscard]] std::vector<std::string> caveats() const;

  // The members `lost`, `damage`, `sources` and `notes`.
  void write_caveats(JsonWriter& json) const;

  void tell_caveats();

  // A sentence for each thing that is damaged, which names its file.
  [[nodiscard]] std::vector<std::string> damage() const;

  // Reports any damage, and returns the exit status.
  int finish();

 private:
  void open(const std::vector<std::string>& files, OpenOptions options);

  std::string name_;
  ProgressBar progress_;
  std::unique_ptr<Trace> trace_;
};

// --symbols, for the commands that name addresses.
Option symbols_option();

// "game (pid 12)", not yet printable.
std::string process_label(const Recording& recording);

// With its file, where there are several.
std::string process_label(const Trace& trace, const Recording& recording);

void write_source(JsonWriter& json, const Source& source);

}  // namespace tacho
