// Recovery from a buffer file and from a core file. Both are mostly zeroes, so an input is the file's length and then
// runs of bytes, each after its offset.
#include <elf.h>
#include <sys/procfs.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <limits>

#include "formats/crc32.hpp"
#include "formats/read/trace_reader.hpp"
#include "formats/write/recovery.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

constexpr std::uint32_t kLargestFile = 4 << 20;

std::string without_zeroes(std::string_view file) {
  const std::string gap(24, '\0');
  std::string input = raw(static_cast<std::uint32_t>(file.size()));
  for (std::size_t from = 0, to = 0; (from = file.find_first_not_of('\0', to)) != std::string_view::npos;) {
    // Some of the zeroes around it stay, to be mutated.
    from = std::max(from / 8 * 8, to);
    to = std::min(file.find(gap, from + 8), file.size() - 8) + 8;
    input.append(raw(static_cast<std::uint32_t>(from))).append(file.substr(from, to - from)).append(kRecordMark);
  }
  return input;
}

// A chunk header that a mutation has changed gets its checksum again.
void seal_chunk_headers(Piece& run) {
  const std::string_view text = text_of(run);
  for (std::size_t at = 0; (at = text.find(kChunkSignature, at)) != std::string_view::npos; ++at) {
    if (text.size() - at < ChunkHeader::kSize) return;
    constexpr std::size_t kChecked = ChunkHeader::kSize - sizeof(std::uint32_t);
    raw(crc32(as_bytes(text.substr(at, kChecked)))).copy(&run[at + kChecked], sizeof(std::uint32_t));
  }
}

File write_with_zeroes(const std::string& path, std::string_view input) {
  write_file(path, "");
  std::filesystem::permissions(path, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  File file = File::open(path.c_str(), File::Access::read_write);
  const std::uint32_t size = take<std::uint32_t>(input) % kLargestFile;
  for (Piece& run : split(input, kRecordMark)) {
    seal_chunk_headers(run);
    std::string_view bytes = text_of(run);
    const std::uint32_t offset = take<std::uint32_t>(bytes) % kLargestFile;
    require(file.write_at(offset, as_bytes(bytes)), "the input can be written");
  }
  std::filesystem::resize_file(path, size);
  return file;
}

std::size_t count_events(const std::string& trace) {
  std::size_t events = 0;
  try {
    Trace opened(trace);
    for (TraceReader reader(opened); reader.next() != nullptr;) ++events;
  } catch (const UnreadableTrace&) {
    return 0;
  }
  return events;
}

std::size_t recover_buffer_file(std::string_view input) {
  const TempDir& folder = fresh_folder();
  const bool has_trace = take<std::uint8_t>(input) % 2 != 0;
  const std::string trace = folder / "out.tacho";
  const File buffer = write_with_zeroes(folder / "input", input);

  // A recovery writes and removes files beside the path in the buffer, so that is not left to a mutation.
  require(buffer.write_at(offsetof(BufferHeader, trace_path), as_bytes(trace + '\0')), "the path can be written");
  if (has_trace) {
    const auto header = Mapped<BufferHeader>::make();
    static_cast<void>(buffer.read_at(0, {reinterpret_cast<std::uint8_t*>(&*header), sizeof *header}));
    write_file(trace, as_text(FileHeader{.recording = header->recording}.encode()));
    std::filesystem::resize_file(trace,
                                 std::clamp<std::size_t>(header->file.load().file_size, FileHeader::kSize, 9999));
  }
  const Recovered result = recover_buffer(Path::of(folder / "input"), [](const Buffer& /*buffer*/) {});
  return result.outcome == Recovered::Outcome::finished ? count_events(result.trace.c_str()) : 0;
}

std::size_t recover_core_file(std::string_view input) {
  const TempDir& folder = fresh_folder();
  write_with_zeroes(folder / "input", input);
  const int status = run_command(kRecoverCommand, {{"--core", folder / "input"}, {"--output", folder / "out.tacho"}});
  return status == kExitDone ? count_events(folder / "out.tacho") : 0;
}

Strings buffer_seeds() {
  Strings seeds;
  for (const char* mode : {"ring", "stream"}) {
    const std::string buffer = without_zeroes(record_subject("kill", mode).buffer);
    for (const char has_trace : {'\0', '\1'}) seeds.push_back(has_trace + buffer);
  }
  // A first anchor so early that a difference from it would overflow.
  constexpr std::uint32_t kFirstTime = offsetof(BufferHeader, first_anchor) + offsetof(SharedAnchor, time);
  seeds.push_back(seeds.front() + raw(kFirstTime) + raw(std::numeric_limits<Nanos>::min()));
  require(recover_buffer_file(seeds.front()) > 100, "a seed's events are recovered");
  return seeds;
}

// With a note of a signal, and the buffer in two segments.
Strings core_seeds() {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kAddress = 1 << 30;
  const std::string buffer = record_subject("kill", "ring").buffer;
  elf_prstatus status{};
  status.pr_cursig = SIGSEGV;
  const std::string note = raw(Elf64_Nhdr{4, sizeof status, NT_PRSTATUS}) + "CORE" + raw(status);
  const std::array<Elf64_Phdr, 3> segments = {
      {{PT_NOTE, 0, kPage, 0, 0, note.size(), 0, 4},
       {PT_LOAD, 0, 2 * kPage, kAddress, 0, kPage, 0, 1},
       {PT_LOAD, 0, 3 * kPage, kAddress + kPage, 0, buffer.size() - kPage, 0, 1}}};
  Elf64_Ehdr header{};
  std::string_view(ELFMAG "\2\1\1").copy(reinterpret_cast<char*>(header.e_ident), EI_NIDENT);
  header.e_type = ET_CORE;
  header.e_phoff = sizeof header;
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_phnum = segments.size();

  std::string core = (raw(header) + raw(segments)).append(kPage, '\0').substr(0, kPage) + note;
  core.resize(2 * kPage);
  Strings seeds = {without_zeroes(core + buffer)};
  require(recover_core_file(seeds.front()) > 100, "a seed's events are recovered");
  return seeds;
}

}  // namespace

const FuzzTarget kBufferTarget = {"buffer", [](std::string_view input) { recover_buffer_file(input); }, buffer_seeds};
const FuzzTarget kCoreTarget = {"core", [](std::string_view input) { recover_core_file(input); }, core_seeds};

}  // namespace tacho::test
