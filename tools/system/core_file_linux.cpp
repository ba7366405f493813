#include "tools/system/core_file.hpp"

#include <gelf.h>
#include <sys/procfs.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "formats/buffer/buffer.hpp"

namespace tacho {
namespace {

constexpr std::size_t kSmallestPage = 4096;

class CoreFile {
 public:
  explicit CoreFile(const std::string& path) : path_(path), file_(File::open(path.c_str(), File::Access::read)) {
    if (!file_) throw std::system_error(errno, std::generic_category(), path);
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file_.descriptor(), ELF_C_READ, nullptr), elf_end);
    GElf_Ehdr header;
    std::size_t count = 0;
    if (gelf_getehdr(elf.get(), &header) == nullptr || header.e_type != ET_CORE ||
        elf_getphdrnum(elf.get(), &count) != 0) {
      fail("is not an ELF core file; if it is compressed, unpack it first, as `coredumpctl dump -o FILE` does");
    }
    size_ = file_.status().value_or(FileStatus()).size;
    GElf_Phdr segment;
    for (int index = 0; static_cast<std::size_t>(index) < count && gelf_getphdr(elf.get(), index, &segment) != nullptr;
         ++index) {
      if (segment.p_type == PT_LOAD) memory_.push_back(segment);
      if (segment.p_type == PT_NOTE) read_notes(elf.get(), segment);
      cut_ |= stored_size(segment) < segment.p_filesz;
    }
  }

  CoreContents contents() {
    // A buffer starts on a page, but private memory may have merged with the mapping before it.
    for (const GElf_Phdr& segment : memory_) {
      for (std::uint64_t at = 0; at < stored_size(segment); at += kSmallestPage) {
        std::uint64_t word = 0;
        const std::size_t got =
            file_.read_at(segment.p_offset + at, {reinterpret_cast<std::uint8_t*>(&word), sizeof word});
        if (got == sizeof word && word == BufferHeader::kSignature) take_buffer(segment.p_vaddr + at);
      }
    }
    if (found_.empty()) {
      fail(cut_ ? "has been cut short, as by `ulimit -c`, and holds no whole buffer"
                : "holds no buffer: its process was not recording, or used another release of Tacho");
    }
    CoreContents contents{{}, crash_};
    for (auto& [recording, copy] : found_) contents.buffers.push_back(std::move(copy.image));
    return contents;
  }

 private:
  struct Copy {
    Mapping image;
    std::uint64_t bytes = 0;
  };

  [[noreturn]] void fail(const std::string& problem) const { throw std::runtime_error(path_ + " " + problem); }

  [[nodiscard]] std::uint64_t stored_size(const GElf_Phdr& segment) const {
    return std::min(segment.p_filesz, size_ - std::min(size_, segment.p_offset));
  }

  // The first thread in the notes is the one that got the signal.
  void read_notes(Elf* elf, const GElf_Phdr& segment) {
    Elf_Data* notes =
        elf_getdata_rawchunk(elf, static_cast<std::int64_t>(segment.p_offset), segment.p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    std::size_t name = 0;
    std::size_t body = 0;
    for (std::size_t at = 0; notes != nullptr && (at = gelf_getnote(notes, at, &note, &name, &body)) != 0;) {
      elf_prstatus status{};
      if (note.n_type != NT_PRSTATUS || note.n_descsz < offsetof(elf_prstatus, pr_reg)) continue;
      std::memcpy(&status, static_cast<const char*>(notes->d_buf) + body, offsetof(elf_prstatus, pr_reg));
      if (status.pr_cursig == 0 || status.pr_cursig == SIGSTOP) return;
      crash_.emplace();
      crash_->signal = status.pr_cursig;
      crash_->tid = static_cast<std::uint32_t>(status.pr_pid);
      return;
    }
  }

  // Copies the bytes of the range that the core has, and returns their number. Returns 0 if the core is truncated
  // there.
  [[nodiscard]] std::uint64_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const {
    std::uint64_t bytes = 0;
    for (const GElf_Phdr& segment : memory_) {
      const std::uint64_t from = std::max(address, segment.p_vaddr);
      const std::uint64_t to = std::min(address + into.size(), segment.p_vaddr + segment.p_filesz);
      if (from >= to) continue;
      const auto part = into.subspan(from - address, to - from);
      if (file_.read_at(segment.p_offset + (from - segment.p_vaddr), part) < part.size()) return 0;
      bytes += part.size();
    }
    return bytes;
  }

  void take_buffer(std::uint64_t address) {
    const Mapping start = Mapping::anonymous(sizeof(BufferHeader));
    if (!start || read_memory(address, start.bytes()) < sizeof(BufferHeader)) return;
    const auto& header = *reinterpret_cast<const BufferHeader*>(start.data());
    if (std::max(header.pool_bytes, header.history_bytes) > size_ || header.sites_size > BufferLayout::kSitesBytes)
      return;
    Copy copy{Mapping::anonymous(BufferLayout(header.pool_bytes, header.history_bytes).sites + header.sites_size)};
    copy.bytes = read_memory(address, copy.image.bytes());
    // The library maps its buffer twice, and a core may have both.
    if (copy.bytes > 0 && Buffer::in(copy.image.bytes()) && copy.bytes > found_[header.recording].bytes) {
      found_[header.recording] = std::move(copy);
    }
  }

  std::string path_;
  File file_;
  std::uint64_t size_ = 0;
  bool cut_ = false;
  std::vector<GElf_Phdr> memory_;
  std::optional<Crash> crash_;
  std::map<std::uint64_t, Copy> found_;
};

}  // namespace

CoreContents read_core(const std::string& path) { return CoreFile(path).contents(); }

}  // namespace tacho
