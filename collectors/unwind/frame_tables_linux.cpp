#include <elf.h>

#include <algorithm>

#include "collectors/unwind/frame_tables.hpp"

namespace tacho {
namespace {

// No real module's index comes near this size. It limits what a corrupt header can make us map.
constexpr std::size_t kMaxIndexBytes = 64 << 20;

template <class T>
bool read_struct(const File& file, std::uint64_t offset, T& into) {
  return file.read_at(offset, {reinterpret_cast<std::uint8_t*>(&into), sizeof into}) == sizeof into;
}

// Section headers are not loaded, so this reads the file.
std::optional<Elf64_Shdr> find_eh_frame_section(const File& file) {
  Elf64_Ehdr header{};
  const auto read_section = [&](std::size_t index, Elf64_Shdr& into) {
    return index < header.e_shnum && read_struct(file, header.e_shoff + index * header.e_shentsize, into);
  };
  Elf64_Shdr names{};
  if (!read_struct(file, 0, header) || !read_section(header.e_shstrndx, names)) return std::nullopt;
  Elf64_Shdr section{};
  for (std::size_t index = 0; read_section(index, section); ++index) {
    std::array<char, sizeof ".eh_frame"> name{};
    if (read_struct(file, names.sh_offset + section.sh_name, name) && name == std::to_array(".eh_frame"))
      return section;
  }
  return std::nullopt;
}

// The entry that starts at `offset` in a copy of the section; it has no bytes if there is none.
FrameEntry entry_in(Bytes section, std::uint64_t section_address, std::uint64_t offset) {
  if (offset > section.size()) return {};
  const std::uint64_t length = ByteReader(section.subspan(offset)).fixed<std::uint32_t>();
  return {section_address + offset, ByteReader(section.subspan(offset)).bytes(sizeof(std::uint32_t) + length)};
}

}  // namespace

void FrameTables::copy_index(const Module& module, Index& index) {
  struct Header {
    std::array<std::uint8_t, 4> version_and_encodings;
    std::int32_t eh_frame;
    std::uint32_t count;
  };
  // Every linker writes this form: version 1, and 32 bits for each number.
  constexpr std::array<std::uint8_t, 4> kUsualForm = {1, 0x1b, 0x03, 0x3b};
  const std::optional<Header> header = memory_.read<Header>(module.eh_frame_header);
  unreadable_ |= !header;
  if (!header || header->version_and_encodings != kUsualForm) return;
  const std::size_t size = header->count * sizeof(Index::Row);
  if (size == 0 || size > kMaxIndexBytes || !(index.memory = Mapping::anonymous(size))) return;
  index.base = module.eh_frame_header;
  const std::size_t got = memory_.read(index.base + sizeof(Header), index.memory.bytes().first(size));
  unreadable_ |= got != size;
  index.rows = {reinterpret_cast<Index::Row*>(index.memory.data()), got / sizeof(Index::Row)};
}

// For a module without .eh_frame_hdr, which GCC leaves out of a program that is linked with -static.
void FrameTables::build_index(const Module& module, Index& index) {
  const std::optional<Elf64_Shdr> section = find_eh_frame_section(open_module_file(module.path));
  if (!section || section->sh_size > kMaxIndexBytes) return;
  const Mapping copy = Mapping::anonymous(section->sh_size);
  // An FDE is larger than its row, so the rows fit.
  if (!copy || !(index.memory = Mapping::anonymous(section->sh_size))) return;
  index.base = module.bias + section->sh_addr;
  const Bytes bytes = copy.bytes().first(memory_.read(index.base, copy.bytes().first(section->sh_size)));
  unreadable_ |= bytes.size() != section->sh_size;

  auto* const rows = reinterpret_cast<Index::Row*>(index.memory.data());
  std::size_t count = 0;
  FrameEntry entry;
  for (std::size_t at = 0; !(entry = entry_in(bytes, index.base, at)).bytes.empty(); at += entry.bytes.size()) {
    const std::optional<std::uint64_t> cie = entry.cie_address();
    if (const auto begin = cie ? function_begin_of(entry_in(bytes, index.base, *cie - index.base), entry) : cie) {
      rows[count++] = {static_cast<std::int32_t>(*begin - index.base), static_cast<std::int32_t>(at)};
    }
  }
  index.rows = {rows, count};
  std::ranges::sort(index.rows, {}, &Index::Row::function);
}

const FrameTables::Index& FrameTables::index_of(const CodeMap::Region& region) {
  const auto found = std::ranges::find(indexes_, region.identity, &Index::identity);
  if (found != indexes_.end()) return *found;
  Index& index = indexes_[indexes_made_++ % indexes_.size()] = {};
  if (region.module.eh_frame_header != 0) copy_index(region.module, index);
  if (index.rows.empty()) build_index(region.module, index);
  if (!unreadable_) index.identity = region.identity;
  return index;
}

FrameEntry FrameTables::read_entry(std::uint64_t address, std::span<std::uint8_t> room) {
  // Most entries are short, and then one read is enough.
  constexpr std::size_t kUsualSize = 256;
  std::size_t got = memory_.read(address, room.first(kUsualSize));
  const std::size_t size = sizeof(std::uint32_t) + ByteReader(room.first(got)).fixed<std::uint32_t>();
  if (size > got && size <= room.size()) got += memory_.read(address + got, room.subspan(got, size - got));
  unreadable_ |= got < size;
  return entry_in(room.first(got), address, 0);
}

std::optional<FrameRule> FrameTables::read_rule(std::uint64_t instruction, const Index& index) {
  const auto after = std::ranges::partition_point(index.rows, [&](const Index::Row& row) {
    return index.base + static_cast<std::uint64_t>(row.function) <= instruction;
  });
  if (after == index.rows.begin()) return std::nullopt;
  const FrameEntry fde = read_entry(index.base + static_cast<std::uint64_t>(std::prev(after)->fde), fde_);
  const std::optional<std::uint64_t> cie = fde.cie_address();
  if (!cie) return std::nullopt;
  if (last_cie_.address != *cie || last_cie_.bytes.empty() || last_cie_identity_ != index.identity) {
    last_cie_ = read_entry(*cie, cie_);
    last_cie_identity_ = index.identity;
  }
  return frame_rule_at(instruction, last_cie_, fde);
}

const FrameRule* FrameTables::rule_at(std::uint64_t instruction, const CodeMap::Region& region) {
  if (region.identity == 0) return nullptr;
  constexpr std::uint64_t kFibonacciHash = 0x9e3779b97f4a7c15;
  CachedRule& cached = cache_[instruction * kFibonacciHash >> (64 - kCacheBits)];
  if (cached.instruction != instruction || cached.identity != region.identity) {
    unreadable_ = false;
    const std::optional<FrameRule> rule = read_rule(instruction, index_of(region));
    cached = {instruction, unreadable_ ? 0 : region.identity, rule};
  }
  return cached.rule ? &*cached.rule : nullptr;
}

}  // namespace tacho
