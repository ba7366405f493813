// Files of the traced program and its machine: a JIT's perf map, a thread's `syscall` file, and the program's own ELF
// file or script. An input is read as each of them.
#include <unistd.h>

#include <filesystem>

#include "collectors/stalls/blocked_call.hpp"
#include "collectors/unwind/jit_names.hpp"
#include "collectors/unwind/modules.hpp"
#include "platform/mapping.hpp"
#include "tests/fuzz/target.hpp"
#include "tools/system/executable_file.hpp"

namespace tacho::test {
namespace {

// The map grows between two lookups, as a running JIT's does.
void read_as_perf_map(std::string_view input) {
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const auto findings = Mapped<Findings>::make();
  const auto names = Mapped<JitNames>::make(*findings);
  for (const std::size_t size : {input.size() / 2, input.size()}) {
    write_file(path, input.substr(0, size));
    for (std::uint64_t address = size % 16; address < 0x4000; address += 0x100) names->want(address);
    names->look_up(true);
  }
  std::filesystem::remove(path);
  require(!findings->overflowed(), "JIT names leave room for other records");
}

void read_as_program(std::string_view input) {
  const std::string path = fresh_folder() / "program";
  write_file(path, input);
  // A script's interpreter could be any large file of this machine.
  if (input.find("#!") != 0 || input.find('/') == std::string_view::npos) ExecutableFile::of(path);

  std::vector<std::uint8_t> notes(256);
  Module on_disk;
  on_disk.path = path;
  read_elf_file(on_disk, notes);

  static OwnMemory memory;
  const Piece image(input.begin(), input.end());
  Module loaded;
  loaded.image = loaded.begin = reinterpret_cast<std::uint64_t>(image.data());
  loaded.end = loaded.begin + image.size();
  read_elf_image(loaded, notes, memory);
  require(on_disk.build_id.size() <= notes.size() && loaded.build_id.size() <= notes.size(),
          "a build id fits its room");
}

void read(std::string_view input) {
  BlockedCall::parse(input);
  read_as_perf_map(input);
  read_as_program(input);
}

Strings seeds() {
  return {"100 200 LazyCompile:*tick game.js:3\n0x1000 0x80 [stub] two words\n180 400 replaces the first\n2000 10 last",
          "202 0x55d0c0de0040 0x80 0x2 0x0 0x0 0x0 0x7ffc1000 0x7f0000001234\n", "-1 0x7ffc1000 0x401000\n",
          "#! sh -e\n", read_file("/bin/true").substr(0, 2048)};
}

}  // namespace

const FuzzTarget kHostFilesTarget = {"host_files", read, seeds};

}  // namespace tacho::test
