#include "formats/write/about.hpp"

#include <algorithm>

namespace tacho {
namespace {

void copy_records(Bytes records, std::size_t size, ByteWriter& out) {
  records = records.first(std::min(size, records.size()));
  copy_unsynchronised(records, out.room().data());
  out.skip(records.size());
}

}  // namespace

Bytes make_about_chunk(const Buffer& buffer, const AboutFile& file, std::span<std::uint8_t> room) {
  const BufferHeader& header = buffer.header();
  ByteWriter out(room.subspan(ChunkHeader::kSize));
  std::uint64_t version = 0;
  do {
    version = header.about_version;
    out.rewind();
    copy_records(buffer.about(version), header.about_sizes[version & 1], out);
  } while (header.about_version != version);

  if (header.has_other_recorder != 0) {
    write_record(out, "note", "Another copy of the library was recording in this process, to a trace of its own.");
  }
  if (!file.buffer_path.empty()) write_record(out, "buffer", file.buffer_path);
  write_record(out, "chunks", file.first_sequence, file.next_sequence);
  write_record(out, "lost", header.lost.load());
  if (const Nanos since = header.paused_since; since != 0) write_record(out, "paused", since);
  if (const Ending& ending = file.ending; !ending.kind.empty()) {
    const Nanos time = ending.time.value_or(ending.kind == "signal" ? 0 : header.seen_alive.load());
    write_record(out, "ending", ending.kind, time != 0 ? FixedText<24>::of(time).view() : "", ending.detail);
    if (ending.kind == "signal") copy_records(buffer.crash(), header.crash_size, out);
  }

  ChunkHeader chunk{.kind = ChunkKind::about, .recording = header.recording};
  chunk.describe(out.written());
  std::ranges::copy(chunk.encode(), room.data());
  return room.first(chunk.chunk_size());
}

}  // namespace tacho
