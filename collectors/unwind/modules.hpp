// The executable mappings of this process. It takes no lock, so a signal handler may use it, but it reads the modules'
// headers, which faults if one is being unloaded. It is too large for a signal stack.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "collectors/unwind/own_memory.hpp"
#include "platform/file.hpp"

namespace tacho {

struct Module {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t bias = 0;    // an address minus this is the address in the ELF file
  std::uint64_t offset = 0;  // of `begin` in the file
  std::string_view path;
  Bytes build_id;
  std::uint64_t image = 0;            // where the file's first page is mapped; 0 if that is not known
  std::uint64_t eh_frame_header = 0;  // the address of .eh_frame_hdr; 0 if it has none
};

// Opens nothing but a regular file, since a driver may map a device as code.
File open_module_file(std::string_view path);

// Takes the bias and the build id, which is kept in `notes`, from the file: another thread may be unloading the
// mapping.
void read_elf_file(Module& module, std::span<std::uint8_t> notes);
// Like read_elf_file(), but from memory, so the file may have been replaced. False if the mapping is not of an ELF
// file.
bool read_elf_image(Module& module, std::span<std::uint8_t> notes, OwnMemory& memory);

class ModuleList {
 public:
  void rewind();
  // The result is valid until the next call.
  std::optional<Module> next();
  // Like next(), but includes mappings without a file, and leaves out `bias` and `build_id`, so that it cannot fault.
  std::optional<Module> next_mapping();
  void close() { file_ = {}; }

 private:
  std::optional<std::string_view> next_line();

  File file_;
  std::uint64_t offset_ = 0;
  std::string_view unread_;
  std::uint64_t image_ = 0;  // where the last file's first page is mapped
  std::uint64_t image_inode_ = 0;
  std::array<std::uint8_t, 1024> notes_{};
  std::array<std::uint8_t, 8192> buffer_{};
};

}  // namespace tacho
