// Writes *about* chunks, which hold a trace's metadata as records of strings. A signal handler may call all of this.
#pragma once

#include <concepts>
#include <optional>
#include <string_view>

#include "formats/buffer/buffer.hpp"
#include "formats/bytes.hpp"
#include "formats/chunk.hpp"

namespace tacho {

// Each part is text or a number.
template <class... Parts>
void write_record(ByteWriter& out, const Parts&... parts) {
  const auto write = [&out]<class Part>(const Part& part) {
    if constexpr (std::integral<Part>) {
      out.string(FixedText<24>::of(part));
    } else {
      out.string(part);
    }
  };
  out.varint(sizeof...(Parts));
  (write(parts), ...);
}

struct Ending {
  std::string_view kind;  // empty while the recording goes on
  std::optional<Nanos> time = {};
  std::string_view detail = {};

  static Ending of_dead_process(const Buffer& buffer) {
    return {buffer.header().crash_size != 0 ? "signal" : "killed"};
  }
};

// What an about chunk says of one file, beside what the buffer says of the recording.
struct AboutFile {
  std::uint64_t first_sequence = 0;
  std::uint64_t next_sequence = 0;
  Ending ending = {};
  std::string_view buffer_path = {};
};

constexpr std::size_t kMaxAboutBytes = BufferLayout::kAboutBytes + BufferLayout::kCrashBytes + 2 * sizeof(Path);

// Builds the whole chunk, header included, in `room`, which must have kMaxAboutBytes.
Bytes make_about_chunk(const Buffer& buffer, const AboutFile& file, std::span<std::uint8_t> room);

}  // namespace tacho
