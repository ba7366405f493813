#include <elf.h>

#include "collectors/unwind/modules.hpp"
#include "formats/bytes.hpp"
#include "platform/mapping.hpp"

namespace tacho {
namespace {

// Sets the bias if this segment is the code that is mapped. No other segment would do, since lld and mold have a small
// file's first page mapped once for each.
bool take_bias(const Elf64_Phdr& segment, Module& module) {
  const bool mapped = segment.p_offset < module.offset + (module.end - module.begin) &&
                      module.offset < segment.p_offset + segment.p_filesz;
  if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0 || !mapped) return false;
  module.bias = module.begin - module.offset - (segment.p_vaddr - segment.p_offset);
  return true;
}

// Finds the build id in the bytes of a PT_NOTE segment. Empty if they have none.
Bytes build_id_in(Bytes notes, std::size_t alignment) {
  for (ByteReader in(notes); in.left() >= sizeof(Elf64_Nhdr);) {
    const auto note = in.fixed<Elf64_Nhdr>();
    const Bytes name = in.bytes(round_up(sizeof note + note.n_namesz, alignment) - sizeof note);
    const Bytes description = in.bytes(note.n_descsz);
    if (in.ok() && note.n_type == NT_GNU_BUILD_ID && as_text(name).starts_with("GNU")) return description;
    in.bytes(round_up(note.n_descsz, alignment) - note.n_descsz);
  }
  return {};
}

// Fills in what the program headers say. `read(file_offset, address, into)` copies bytes that are at that offset in the
// file and at that address in memory, and returns how many it got. Returns false if this is not the code of an ELF
// file.
template <class Read>
bool read_headers(Module& module, std::span<std::uint8_t> notes, const Read& read) {
  const auto read_struct = [&](std::uint64_t offset, auto& into) {
    return read(offset, module.image + offset, {reinterpret_cast<std::uint8_t*>(&into), sizeof into}) == sizeof into;
  };
  Elf64_Ehdr header{};
  if (!read_struct(0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  Elf64_Phdr segment{};
  const auto read_segment = [&](std::size_t i) {
    return i < header.e_phnum && read_struct(header.e_phoff + i * header.e_phentsize, segment);
  };
  bool placed = false;
  for (std::size_t i = 0; !placed && read_segment(i); ++i) placed = take_bias(segment, module);
  for (std::size_t i = 0; placed && read_segment(i); ++i) {
    if (segment.p_type == PT_GNU_EH_FRAME) module.eh_frame_header = module.bias + segment.p_vaddr;
    if (segment.p_type != PT_NOTE || !module.build_id.empty()) continue;
    const auto room = notes.first(std::min<std::size_t>(segment.p_filesz, notes.size()));
    const std::size_t size = read(segment.p_offset, module.bias + segment.p_vaddr, room);
    module.build_id = build_id_in(room.first(size), segment.p_align == 8 ? 8 : 4);
  }
  return placed;
}

}  // namespace

File open_module_file(std::string_view path) {
  const Path terminated = Path::of(path);
  const std::optional<FileStatus> status = file_status(terminated.c_str());
  if (!status || status->kind != FileStatus::Kind::regular) return {};
  return File::open(terminated.c_str(), File::Access::read);
}

void read_elf_file(Module& module, std::span<std::uint8_t> notes) {
  const File file = open_module_file(module.path);
  read_headers(module, notes, [&](std::uint64_t offset, std::uint64_t /*address*/, std::span<std::uint8_t> into) {
    return file.read_at(offset, into);
  });
}

bool read_elf_image(Module& module, std::span<std::uint8_t> notes, OwnMemory& memory) {
  return read_headers(module, notes,
                      [&](std::uint64_t /*offset*/, std::uint64_t address, std::span<std::uint8_t> into) {
                        return memory.read(address, into);
                      });
}

void ModuleList::rewind() {
  // /proc/self has no maps once the main thread has ended.
  file_ = File::open("/proc/thread-self/maps", File::Access::read);
  offset_ = image_inode_ = 0;
  unread_ = {};
}

std::optional<std::string_view> ModuleList::next_line() {
  if (unread_.find('\n') == std::string_view::npos) {
    if (!unread_.empty()) std::memmove(buffer_.data(), unread_.data(), unread_.size());
    const std::size_t got = file_.read_at(offset_, std::span(buffer_).subspan(unread_.size()));
    offset_ += got;
    unread_ = as_text(Bytes(buffer_).first(unread_.size() + got));
  }
  if (unread_.empty()) return std::nullopt;
  return take_until(unread_, "\n");
}

// A line is "BEGIN-END r-xp OFFSET DEVICE INODE   PATH".
std::optional<Module> ModuleList::next_mapping() {
  while (std::optional<std::string_view> line = next_line()) {
    Module module;
    std::uint64_t inode = 0;
    parse_number(take_until(*line, "-"), module.begin, 16);
    parse_number(take_until(*line, " "), module.end, 16);
    const std::string_view access = take_until(*line, " ");
    parse_number(take_until(*line, " "), module.offset, 16);
    take_until(*line, " ");
    parse_number(take_until(*line, " "), inode);
    module.path = trim(*line);
    if (!access.starts_with('r')) continue;
    if (inode != 0 && module.offset == 0) {
      image_ = module.begin;
      image_inode_ = inode;
    }
    if (inode != 0 && inode == image_inode_) module.image = image_;
    if (module.path == "[vdso]") module.image = module.begin;
    if (access.find('x') != std::string_view::npos) return module;
  }
  return std::nullopt;
}

std::optional<Module> ModuleList::next() {
  const auto copy = [](std::uint64_t /*offset*/, std::uint64_t address, std::span<std::uint8_t> into) {
    std::memcpy(into.data(), reinterpret_cast<const void*>(address), into.size());
    return into.size();
  };
  while (std::optional<Module> module = next_mapping()) {
    if (module->image != 0 && module->path.starts_with('/') && read_headers(*module, notes_, copy)) return module;
  }
  return std::nullopt;
}

}  // namespace tacho
