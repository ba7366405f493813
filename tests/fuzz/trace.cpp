// The trace reader, and the commands behind it. The first byte picks a command. The rest is a trace file as it is, or
// else its chunks without lengths, checksums or zstd, which are then added so that a mutation gets past them.
#include <zstd.h>

#include <array>
#include <filesystem>

#include "formats/chunk.hpp"
#include "tests/fuzz/made_seeds.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

struct PlainHeader {
  Nanos first, last;
  std::uint32_t events;
  std::uint8_t kind, recording, sequence, unused;
};

std::string varint(std::uint64_t value) {
  std::array<std::uint8_t, kMaxVarint> room{};
  ByteWriter out(room);
  out.varint(value);
  return std::string(as_text(out.written()));
}

// A frame of one raw block, which costs no time to make.
std::string zstd_frame(std::string_view plain) {
  if (plain.empty()) return "";
  const auto size = static_cast<std::uint32_t>(plain.size());
  return raw<std::uint32_t>(ZSTD_MAGICNUMBER) + '\xa0' + raw(size) + raw(size << 3 | 1).substr(0, 3) +
         std::string(plain);
}

std::string pack_columns(std::string_view plain) {
  const std::vector<Piece> columns = split(plain, kPartMark);
  std::string payload = varint(columns.size());
  for (const Piece& column : columns) {
    const std::string frame = zstd_frame(text_of(column));
    payload += varint(column.size()) + varint(frame.size()) + frame;
  }
  return payload;
}

std::string pack(std::string_view plain) {
  std::string body;
  for (const Piece& chunk : split(plain, kRecordMark)) {
    std::string_view rest = text_of(chunk);
    const auto given = take<PlainHeader>(rest);
    ChunkHeader header{ChunkKind{given.kind}, 0,           0,          given.recording,
                       given.sequence,        given.first, given.last, given.events};
    const std::string payload = header.kind == ChunkKind::events ? pack_columns(rest) : std::string(rest);
    header.describe(as_bytes(payload));
    body.append(as_text(header.encode())).append(payload);
  }
  return std::string(as_text(FileHeader{.length = FileHeader::kSize + body.size()}.encode())) + body;
}

std::string unpack_columns(Bytes payload) {
  std::string plain;
  ByteReader in(payload);
  for (std::uint64_t left = in.varint(); left > 0; --left) {
    std::string column(in.varint(), '\0');
    const Bytes frame = in.entry();
    require(ZSTD_decompress(column.data(), column.size(), frame.data(), frame.size()) == column.size(),
            "a seed is intact");
    plain.append(column).append(left > 1 ? kPartMark : "");
  }
  return plain;
}

// Symbolising a real module would take most of the time.
std::string without_paths(Bytes about) {
  std::string text(as_text(about));
  for (const char* name : {"libc.so", "tacho_fuzz_subject"}) {
    for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos;) text[at] = '_';
  }
  return text;
}

std::string unpack(std::string_view trace) {
  std::string plain;
  for (Bytes rest = as_bytes(trace).subspan(FileHeader::kSize); const auto header = ChunkHeader::decode(rest);) {
    const Bytes payload = rest.subspan(ChunkHeader::kSize, header->payload_size);
    plain += plain.empty() ? "" : kRecordMark;
    plain += raw(PlainHeader{header->first, header->last, header->events, static_cast<std::uint8_t>(header->kind), 0,
                             static_cast<std::uint8_t>(header->sequence), 0});
    plain += header->kind == ChunkKind::events ? unpack_columns(payload) : without_paths(payload);
    rest = rest.subspan(header->chunk_size());
  }
  return plain;
}

struct Use {
  const CommandEntry* command;
  Arguments arguments;
  std::size_t files = 1;
};

const std::vector<Use>& uses() {
  static const std::vector<Use> all = {
      {&kInfoCommand, {}},
      {&kInfoCommand, {{"--json", ""}}},
      {&kReportCommand, {{"--tree", ""}}},
      {&kReportCommand, {{"--json", ""}, {"--by-thread", ""}}},
      {&kExplainCommand, {}},
      {&kExplainCommand, {{"--json", ""}, {"FILE", "*"}}},
      {&kDumpCommand, {}},
      {&kExportCommand, {{"--format", "perfetto"}, {"--output", "-"}}},
      {&kExportCommand, {{"--format", "chrome"}, {"--output", "-"}}},
      {&kExportCommand, {{"--format", "csv"}, {"--output", "-"}}},
      {&kExportCommand, {{"--format", "folded"}, {"--output", "-"}}},
      {&kCutCommand, {{"--from", "2ms"}, {"--to", "12ms"}, {"--output", "-"}}},
      {&kReportCommand, {{"--html", "-"}}},
      {&kMergeCommand, {{"--output", "-"}}, 2},
      {&kDiffCommand, {}, 2},
      {&kCheckCommand, {{"--budget", "*:p99=1ms"}}},
      {&kExportCommand, {{"--format", "otlp"}, {"--output", "-"}}},
      {&kExportCommand, {{"--format", "pprof"}, {"--output", "-"}}},
      {&kCutCommand, {{"--redact", "*"}, {"--output", "-"}}},
      {&kReportCommand, {{"--by", "host"}}, 2},
      {&kExplainCommand, {}, 2},
  };
  return all;
}

int read(std::string_view input) {
  Use use = uses()[take<std::uint8_t>(input) % uses().size()];
  const std::string path = fresh_folder() / "input.tacho";
  write_file(path, input.starts_with(kFileSignature.substr(0, 4)) ? std::string(input) : pack(input));
  use.arguments.insert(use.arguments.begin(), use.files, {"FILE", path});
  return run_command(*use.command, use.arguments);
}

Strings seeds() {
  Strings seeds;
  for (const std::string& trace : {record_subject("abort", "stream").trace, kernel_trace(), extreme_trace(~0ULL >> 1),
                                   extreme_trace(1ULL << 63), extreme_trace(~0ULL)}) {
    for (std::size_t use = 0; use < uses().size(); ++use) {
      seeds.push_back(static_cast<char>(use) + unpack(trace));
      const int status = read(seeds.back());
      require(status == kExitDone || status == kExitFailed, "every command takes a seed");
    }
  }
  for (const char* name : {"crash", "fields", "threads"}) {
    const std::string trace = read_file(std::string(TACHO_SOURCE_DIR "/tests/golden/") + name + ".tacho");
    for (const std::string& form : {trace, unpack(trace)}) seeds.push_back(static_cast<char>(seeds.size()) + form);
  }
  return seeds;
}

}  // namespace

const FuzzTarget kTraceTarget = {"trace", [](std::string_view input) { read(input); }, seeds};

}  // namespace tacho::test
