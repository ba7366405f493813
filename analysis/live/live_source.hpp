// Gives the chunks of a recording while it is being made, each once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/read/chunk_index.hpp"

namespace tacho {

class BufferFile;

struct LiveChunk {
  std::shared_ptr<OpenedFile> bytes;  // in memory
  ChunkPlace place;
};

struct LiveUpdate {
  std::optional<Recording> recording = {};  // its latest description, if there is one
  std::vector<LiveChunk> chunks = {};

  // The newest events, which are in no chunk yet. They come again in later updates.
  std::vector<LiveChunk> unwritten = {};

  bool has_ended = false;
  Nanos seen_alive = 0;  // a time that the recording has reached
  Nanos delay = 0;       // how long after its time an event may still come
};

class LiveSource {
 public:
  virtual ~LiveSource() = default;

  // What has been recorded since the last call, but only the last `most` of it, and not what has been overwritten.
  virtual LiveUpdate poll(Nanos most) = 0;
};

std::unique_ptr<LiveSource> follow_buffer(BufferFile file);

// Uses the buffer that the trace names if that can be read, and otherwise the file. Throws UnreadableTrace.
std::unique_ptr<LiveSource> follow_trace(const std::string& path);

}  // namespace tacho
