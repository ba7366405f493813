#include "tools/system/executable_file.hpp"

#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <optional>

#include "platform/file.hpp"
#include "tools/system/host.hpp"

// The linker defines it: this command's own ELF header.
extern "C" const ElfW(Ehdr) __ehdr_start;

namespace tacho {
namespace {

using Kind = ExecutableFile::Kind;

constexpr int kMaxInterpreters = 4;  // the kernel's limit
constexpr std::size_t kLongestLine = 256;

std::string find_in_path(const std::string& program) {
  if (program.find('/') != std::string::npos) return program;
  for (std::string_view folders = variable("PATH").empty() ? "/bin:/usr/bin" : variable("PATH"); !folders.empty();) {
    const std::filesystem::path path = std::filesystem::path(take_until(folders, ":")) / program;
    if (std::error_code error; is_regular_file(path, error) && access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

// The result is shorter than `size` if the file ends first.
std::string read_part(const File& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file ? file.read_at(offset, {reinterpret_cast<std::uint8_t*>(bytes.data()), size}) : 0);
  return bytes;
}

template <class T>
std::optional<T> read_struct(const File& file, std::uint64_t offset) {
  T value{};
  const bool whole =
      read_part(file, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value) == sizeof value;
  return whole ? std::optional(value) : std::nullopt;
}

// The loader ignores LD_PRELOAD only if the program really gains privileges.
Kind privileges_of(const std::string& path) {
  struct stat status {};
  struct statvfs mount {};
  if (stat(path.c_str(), &status) != 0 || statvfs(path.c_str(), &mount) != 0 || (mount.f_flag & ST_NOSUID) != 0 ||
      prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) {
    return Kind::ordinary;
  }
  if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) return Kind::set_uid;
  if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) return Kind::set_gid;
  const bool gains = getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
  return gains ? Kind::with_capabilities : Kind::ordinary;
}

Kind linking_of(const File& file, const std::string& path) {
  const auto header = read_struct<ElfW(Ehdr)>(file, 0);
  if (!header || std::string_view(reinterpret_cast<const char*>(header->e_ident), SELFMAG) != ELFMAG)
    return Kind::ordinary;
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != __ehdr_start.e_machine)
    return Kind::other_machine;
  for (std::size_t index = 0; index < header->e_phnum; ++index) {
    const auto segment = read_struct<ElfW(Phdr)>(file, header->e_phoff + index * sizeof(ElfW(Phdr)));
    if (!segment || segment->p_type != PT_INTERP) continue;
    const std::string loader = read_part(file, segment->p_offset, std::min<std::size_t>(segment->p_filesz, PATH_MAX));
    return loader.find("musl") != std::string::npos ? Kind::other_c_library : Kind::ordinary;
  }
  return name_in_path(path).starts_with("ld-linux") ? Kind::ordinary : Kind::statically_linked;
}

// A program that holds a copy of the library has the name of its writer thread.
bool mentions_tacho(const File& file) {
  constexpr std::string_view kMark = "tacho-writer";
  constexpr std::size_t kStep = 1 << 20;
  for (std::uint64_t at = 0;; at += kStep) {
    const std::string part = read_part(file, at, kStep + kMark.size());
    if (part.find(kMark) != std::string::npos) return true;
    if (part.size() < kStep) return false;
  }
}

}  // namespace

ExecutableFile ExecutableFile::of(const std::string& program) {
  std::string path = find_in_path(program);
  for (int depth = 0; depth <= kMaxInterpreters; ++depth) {
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) break;
    const File file = File::open(path.c_str(), File::Access::read);
    if (const std::string start = read_part(file, 0, kLongestLine); start.starts_with("#!")) {
      std::string_view line = trim(std::string_view(start).substr(2));
      path = take_until(line, " \t\n");
      continue;
    }
    Kind kind = privileges_of(path);
    if (kind == Kind::ordinary) kind = linking_of(file, path);
    return {kind, mentions_tacho(file)};
  }
  return {};
}

}  // namespace tacho
