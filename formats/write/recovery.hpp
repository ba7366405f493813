// Finishes the traces of dead processes from their buffer files, and acts on live ones. It does not use the heap.
//
// A recovery writes the same bytes at the same place each time, and removes the buffer last, so it can be repeated or
// interrupted. It touches only files of the calling user.
#pragma once

#include <cstdint>
#include <span>

#include "formats/buffer/buffer_file.hpp"
#include "formats/write/remainder.hpp"
#include "platform/text.hpp"

namespace tacho {

struct Recovered {
  enum class Outcome {
    nothing_to_do,  // there is no such buffer, or it held nothing to recover and has been removed
    running,        // its process is alive
    finished,       // `trace` now holds `events` more, and the buffer is gone
    discarded,      // the trace and its folder are gone, so the buffer has been removed
    failed,         // for `reason`; the buffer is kept
  };
  Outcome outcome = Outcome::nothing_to_do;
  Path trace = {};
  std::uint64_t events = 0;
  Message reason = {};
};

// Adds to a dead recording's buffer what the OS still holds for it, and frees that.
using Salvage = void (*)(const Buffer& buffer);

// The events go to `trace` if it is given; else to the recording's own file, also after a rename within its folder;
// else to "<stem>.recovered-<recording>.tacho". Waits up to `timeout` for another process that is recovering the same
// buffer.
Recovered recover_buffer(const Path& buffer, Salvage salvage, const char* trace = nullptr, Nanos timeout = 0);

// Calls `report(const Recovered&)` for each of the user's buffers in the folder.
template <class Report>
void recover_folder(const char* folder, Salvage salvage, Nanos timeout, const Report& report) {
  Directory entries(folder);
  while (const char* name = entries.next()) {
    if (BufferFile::is_name(name, effective_user()))
      report(recover_buffer(Path::of(folder, '/', name), salvage, nullptr, timeout));
  }
}

// If another copy of the library in this process has a buffer in the folder, sets has_other_recorder in both buffers.
void note_other_recorders(const Path& folder, BufferHeader& own);

// Where a trace file's first about chunk says that its buffer is. Empty if the trace is finished or names none.
Path buffer_of_trace(const File& trace);

// Writes what a live process's buffer holds to a new trace, with no help from the process. On failure, `error` says
// why.
bool snapshot_buffer(const BufferFile& file, const Path& path, Message& error);

// Like snapshot_buffer(), for a buffer's bytes in a core file, which start with BufferHeader::kSignature. They are not
// changed, but must be aligned to 8. `ending` applies unless the buffer has a crash note.
bool save_buffer_image(std::span<std::uint8_t> image, const Ending& ending, const Path& path, Message& error);

// Asks a live process to pause or resume, and returns whether it answered in time. The request stands either way.
bool request_pause(const Buffer& buffer, bool paused, Nanos timeout);

}  // namespace tacho
