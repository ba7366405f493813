// Opens the traces that a user names, as one.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/read/trace.hpp"

namespace tacho {

// Whether it is a file that starts as a trace does, or that is named as one.
bool looks_like_trace(const std::string& path);

// Whether the file has a trace's signature, whatever its name.
bool starts_as_trace(const std::string& path);

// Each folder is replaced by the traces in it and below it, in the order of their paths. Hidden files and folders are
// left out. Throws if a path does not exist, or a folder holds no trace.
std::vector<std::string> find_traces(std::span<const std::string> paths);

// The pieces of a recording that several of the files hold are joined, so that no event counts twice. A file that
// cannot be read counts as damage. Throws UnreadableTrace, which names a file, if none can be read.
std::unique_ptr<Trace> open_traces(std::span<const std::string> files, OpenOptions options = {});

}  // namespace tacho
