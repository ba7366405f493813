// Turns TACHO_TRACE into a path, and creates the trace there without overwriting any file.
#pragma once

#include <cstdint>
#include <string_view>

#include "platform/file.hpp"
#include "sdk/settings/settings.hpp"

namespace tacho {

// The absolute path, with its % codes filled in and the user's own symbolic links followed. A setting that ends
// with a separator names a folder, which this creates if need be.
Path trace_path(const Settings& settings);
// Like trace_path(), but with wildcards for the pid and the time: see BufferHeader::family.
Path family_of(const Settings& settings);

// Follows the user's own links on Linux, and makes the path absolute on Windows, so that it keeps naming one file.
void resolve(Path& path);

// Whether the path is a pipe or device, or names one of the program's descriptors: it is then written to as it is.
bool is_stream(const Path& path);

// Creates and locks a new trace. An earlier file is set aside; if a live process holds it, `path` becomes another name.
File create_trace(Path& path, std::uint32_t mode);

// Sets our file aside, and gives its name to the file `next`. If a live process has taken that, `path` changes.
bool replace_trace(Path& path, const FileStatus& ours, const Path& next);

}  // namespace tacho
