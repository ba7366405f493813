#include <cerrno>

#include "platform/mapping.hpp"
#include "platform/windows.hpp"

namespace tacho {
namespace {

Mapping mapping_at(void* address, std::size_t size) {
  if (address != nullptr) return Mapping::adopt({static_cast<std::uint8_t*>(address), size});
  fail_with_last_error();
  return {};
}

bool is_view(std::span<std::uint8_t> pages) {
  MEMORY_BASIC_INFORMATION region{};
  return VirtualQuery(pages.data(), &region, sizeof region) != 0 && region.Type == MEM_MAPPED;
}

}  // namespace

std::size_t page_size() { return 4096; }

Mapping::~Mapping() {
  if (bytes_.empty()) return;
  if (is_view(bytes_)) {
    UnmapViewOfFile(bytes_.data());
  } else {
    VirtualFree(bytes_.data(), 0, MEM_RELEASE);
  }
}

Mapping Mapping::anonymous(std::size_t size, Children /*children*/) {
  return mapping_at(VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE), size);
}

Mapping Mapping::to_fill(std::size_t size) { return anonymous(size); }

Mapping Mapping::of(const File& file, std::size_t size, Sharing sharing) {
  LARGE_INTEGER length{};
  if (GetFileSizeEx(handle_of(file), &length) == 0) return mapping_at(nullptr, 0);
  // An empty file cannot be mapped.
  if (length.QuadPart == 0) return anonymous(1);
  size = std::min(size, static_cast<std::size_t>(length.QuadPart));
  const bool copy = sharing == Sharing::copy_on_write;
  const File section =
      own_handle(CreateFileMappingW(handle_of(file), nullptr, copy ? PAGE_WRITECOPY : PAGE_READWRITE, 0, 0, nullptr));
  return mapping_at(
      section ? MapViewOfFile(handle_of(section), copy ? FILE_MAP_COPY : FILE_MAP_WRITE, 0, 0, size) : nullptr, size);
}

Mapping Mapping::duplicate(std::span<std::uint8_t> /*pages*/) { return {}; }

// On Windows, the program that writes a dump chooses what goes into it.
void set_in_core_files(std::span<std::uint8_t> /*pages*/, bool /*included*/) {}

void forbid_access(std::span<std::uint8_t> pages) {
  DWORD before = 0;
  VirtualProtect(pages.data(), pages.size(), PAGE_NOACCESS, &before);
}

// Windows cannot replace mapped pages in one step. Unlocking pages that are not locked takes them out of the working
// set, and they stay harmless to write to.
void replace_with_zeroes(std::span<std::uint8_t> pages) { VirtualUnlock(pages.data(), pages.size()); }

bool replace_with_file(std::span<std::uint8_t> /*pages*/, const File& /*file*/, Mapping::Sharing /*sharing*/) {
  return false;
}

// A process can always remove its own file here.
void free_file_storage(std::span<std::uint8_t> /*pages*/) {}

// A file has its disk space, and private memory its share of the page file, from the start.
bool populate(std::span<std::uint8_t> /*pages*/) { return true; }

}  // namespace tacho
