#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "platform/libc.hpp"
#include "platform/mapping.hpp"

namespace tacho {
namespace {

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;
// This advice only stops readahead. It shows in /proc/self/smaps, where it helps to tell our mappings from others.
constexpr int kOwnMark = MADV_RANDOM;

Mapping mapping_at(void* address, std::size_t size) {
  return address == MAP_FAILED ? Mapping() : Mapping::adopt({static_cast<std::uint8_t*>(address), size});
}

int advise(std::span<std::uint8_t> pages, int advice) { return madvise(pages.data(), pages.size(), advice); }

// After mlockall(MCL_FUTURE), the kernel makes each new mapping resident and counts it against RLIMIT_MEMLOCK.
bool new_mappings_are_locked() {
  const Mapping page = mapping_at(mmap(nullptr, 1, PROT_NONE, kAnonymous, -1, 0), 1);
  return page ? advise(page.bytes(), MADV_DONTNEED) != 0 && errno == EINVAL : errno == EAGAIN;
}

// A mapping that is unlocked while it has one page stays unlocked when it grows. Empty if new mappings are not locked
// anyway, or this kind cannot grow.
Mapping map_unlocked(std::size_t size, int flags, int descriptor) {
  if (!new_mappings_are_locked()) return {};
  Mapping page = mapping_at(reinterpret_cast<void*>(syscall(SYS_mmap, 0L, 1L, PROT_NONE, flags, descriptor, 0L)), 1);
  if (!page || syscall(SYS_munlock, page.data(), page.size()) != 0) return {};
  Mapping whole = mapping_at(mremap(page.data(), page.size(), size, MREMAP_MAYMOVE), size);
  if (whole) page.release();
  return whole && mprotect(whole.data(), size, kReadWrite) == 0 ? std::move(whole) : Mapping();
}

// Maps over pages that are in use, in one step. ThreadSanitizer is kept out of it: it would count libc's mmap as a
// write, and look the descriptor up in the program's table.
bool map_over(std::span<std::uint8_t> pages, int flags, int descriptor) {
  bool mapped = false;
  if (Mapping fresh = map_unlocked(pages.size(), flags, descriptor)) {
    mapped = syscall(SYS_mremap, fresh.data(), fresh.size(), fresh.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                     pages.data()) != -1;
    if (mapped) fresh.release();
  } else {
    mapped = syscall(SYS_mmap, pages.data(), pages.size(), kReadWrite, flags | MAP_FIXED, descriptor, 0L) != -1;
  }
  if (mapped) advise(pages, MADV_DONTFORK);
  if (mapped) advise(pages, kOwnMark);
  return mapped;
}

int flags_for(Mapping::Sharing sharing) {
  return sharing == Mapping::Sharing::copy_on_write ? MAP_PRIVATE | MAP_NORESERVE : MAP_SHARED;
}

}  // namespace

std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Mapping Mapping::anonymous(std::size_t size, Children children) {
  Mapping mapping = map_unlocked(size, kAnonymous, -1);
  if (!mapping) mapping = mapping_at(mmap(nullptr, size, kReadWrite, kAnonymous, -1, 0), size);
  if (!mapping) return mapping;
  advise(mapping.bytes(), kOwnMark);
  if (children != Children::get_copy) {
    advise(mapping.bytes(), children == Children::get_zeroes ? MADV_WIPEONFORK : MADV_DONTFORK);
  }
  // Most of a large mapping is never touched, and one touch must not cost 2 MiB.
  if (size >= (1U << 21)) advise(mapping.bytes(), MADV_NOHUGEPAGE);
  return mapping;
}

Mapping Mapping::to_fill(std::size_t size) {
  constexpr std::size_t kHugePage = 2 << 20;
  Mapping mapping = anonymous(size < kHugePage / 2 ? size : round_up(size, kHugePage));
  if (mapping) advise(mapping.bytes(), MADV_HUGEPAGE);
  return mapping;
}

Mapping Mapping::of(const File& file, std::size_t size, Sharing sharing) {
  Mapping mapping = map_unlocked(size, flags_for(sharing), file.descriptor());
  if (mapping) {
    advise(mapping.bytes(), MADV_DONTFORK);
    advise(mapping.bytes(), kOwnMark);
    return mapping;
  }
  mapping = mapping_at(mmap(nullptr, size, PROT_NONE, kAnonymous, -1, 0), size);
  return mapping && replace_with_file(mapping.bytes(), file, sharing) ? std::move(mapping) : Mapping();
}

Mapping Mapping::duplicate(std::span<std::uint8_t> pages) {
  return mapping_at(mremap(pages.data(), 0, pages.size(), MREMAP_MAYMOVE), pages.size());
}

bool is_marked_as_ours(std::string_view vm_flags) {
  const auto has = [vm_flags](std::string_view flag) { return vm_flags.find(flag) != std::string_view::npos; };
  // rr is MADV_RANDOM. A database may set that on a shared file too, but would not also hide the file from a fork.
  return has(" rr") && (has(" dc") || has(" wf") || ((has(" nr") || has(" nh")) && !has(" sh")));
}

void mark_as_ours(std::span<std::uint8_t> pages) {
  advise(pages, kOwnMark);
  advise(pages, MADV_NOHUGEPAGE);
}

void forbid_access(std::span<std::uint8_t> pages) { mprotect(pages.data(), pages.size(), PROT_NONE); }

void set_in_core_files(std::span<std::uint8_t> pages, bool included) {
  advise(pages, included ? MADV_DODUMP : MADV_DONTDUMP);
}

void replace_with_zeroes(std::span<std::uint8_t> pages) { map_over(pages, kAnonymous, -1); }

bool replace_with_file(std::span<std::uint8_t> pages, const File& file, Mapping::Sharing sharing) {
  return map_over(pages, flags_for(sharing), file.descriptor());
}

void free_file_storage(std::span<std::uint8_t> pages) { advise(pages, MADV_REMOVE); }

bool populate(std::span<std::uint8_t> pages) {
  if (advise(pages, kPopulateWrite) == 0) return true;
  if (errno != EINVAL) return false;
  // Before Linux 5.14: have the kernel write to each page, which fails with an error instead of raising SIGBUS. The
  // futex operation adds 0 to a word, and so changes nothing.
  for (std::size_t at = 0; at < pages.size(); at += page_size()) {
    std::uint8_t* const word = pages.data() + at;
    if (syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word, FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) < 0)
      return false;
  }
  return true;
}

}  // namespace tacho
