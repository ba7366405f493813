#include "analysis/edit/new_trace.hpp"

#include <cerrno>
#include <filesystem>
#include <random>
#include <stdexcept>

namespace tacho {

NewTrace::NewTrace(const std::string& path, const Trace& source) : path_(Path::of(path)) {
  for (const std::shared_ptr<OpenedFile>& input : source.index().files) {
    if (std::error_code absent; std::filesystem::equivalent(path, input->path, absent)) {
      throw std::runtime_error(path + " is an input, and will not be overwritten; choose another output");
    }
  }
  if (Message error; !may_take_path(path_, error)) throw std::runtime_error(error.c_str());

  constexpr std::uint32_t kOwnerOnly = 0600;
  const Path partial = partial_for(path, std::random_device()());
  file_ = File::create(partial.c_str(), kOwnerOnly);
  if (!file_) fail();
  partial_ = partial;
}

NewTrace::~NewTrace() {
  file_ = {};
  if (!partial_.empty()) remove_file(partial_.c_str());
}

void NewTrace::fail() const {
  throw std::runtime_error(Message::of("cannot write ", Quoted{path_}, ": ", Errno{errno}).c_str());
}

void NewTrace::add(const Chunk& chunk) {
  if (!first_recording_) first_recording_ = chunk.header.recording;
  if (!sink_.append(chunk.header.encode()) || !sink_.append(chunk.payload)) fail();
}

void NewTrace::add_copy(const ChunkPlace& place, std::uint64_t sequence) {
  Chunk chunk{place.header, place.payload(room_)};
  if (chunk.payload.size() != place.header.payload_size)
    throw std::runtime_error(place.file->path + " has changed while it was being read");
  chunk.header.sequence = sequence;
  add(chunk);
}

void NewTrace::finish() {
  if (!mark_finished(file_, first_recording_.value_or(0), sink_.size()) || !put_in_place(partial_, path_)) fail();
  partial_ = {};
}

}  // namespace tacho
