#include "tools/system/preloading.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "tools/system/executable_file.hpp"
#include "tools/system/host.hpp"

namespace tacho {
namespace {

using Kind = ExecutableFile::Kind;

// Relative to the command's own folder, both in the build tree and when installed.
constexpr const char* kLibraryFolder = "../lib/tacho";
constexpr const char* kLibraryName = "libtacho-preload.so";

void append_to_list(const char* name, const std::string& item) {
  const std::string_view list = variable(name);
  if (list.find(item) == std::string_view::npos)
    set_variable(name, list.empty() ? item : fmt::format("{}:{}", list, item));
}

void enable_vulkan_layer(const std::filesystem::path& folder) {
  if (std::error_code error; !exists(folder, error)) return;
  // The Vulkan loader ignores VK_ADD_LAYER_PATH if VK_LAYER_PATH is set.
  append_to_list(!variable("VK_LAYER_PATH").empty() ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", folder);
  append_to_list("VK_INSTANCE_LAYERS", "VK_LAYER_TACHO_frames");
}

std::string obstacle_in(const ExecutableFile& file) {
  constexpr const char* kIgnores = ", so the system does not let TACHO_TRACE or a preloaded library affect it";
  switch (file.kind) {
    case Kind::set_uid:
      return fmt::format("it is set-uid{}", kIgnores);
    case Kind::set_gid:
      return fmt::format("it is set-gid{}", kIgnores);
    case Kind::with_capabilities:
      return fmt::format("it has file capabilities{}", kIgnores);
    case Kind::statically_linked:
      return file.links_tacho ? "" : "it is statically linked, so no library can be preloaded into it";
    case Kind::other_machine:
      return file.links_tacho ? "" : "it is built for another architecture than Tacho's preloaded library";
    case Kind::other_c_library:
      return file.links_tacho ? "" : "it uses musl, and Tacho's preloaded library needs glibc";
    case Kind::ordinary:
      break;
  }
  return "";
}

}  // namespace

Preloading preload_into_children(const std::string& program) {
  const ExecutableFile file = ExecutableFile::of(program);
  Preloading result{.obstacle = obstacle_in(file), .why_off = ""};
  if (file.links_tacho) return result;
  // Such a program's loader would complain of the library, or refuse to run.
  if (file.kind == Kind::other_machine || file.kind == Kind::other_c_library) return result;

  std::error_code error;
  const std::filesystem::path command = std::filesystem::read_symlink("/proc/self/exe", error);
  const std::filesystem::path folder = (command.parent_path() / kLibraryFolder).lexically_normal();
  const std::string library = folder / kLibraryName;
  if (command.empty() || access(library.c_str(), R_OK) != 0) {
    result.why_off = fmt::format("{} is missing; the option TACHO_BUILD_ADAPTERS builds it", library);
  } else if (library.find_first_of(" :") != std::string::npos) {
    result.why_off = fmt::format("LD_PRELOAD cannot name {}, which has a space or a colon in its path", library);
  } else {
    // The library comes last, so that the user's own preloads see the program's calls first, as they do untraced.
    append_to_list("LD_PRELOAD", library);
    enable_vulkan_layer(folder / "vulkan");
    set_variable("TACHO_RECORD_PID", std::to_string(getpid()));
    // AddressSanitizer's shared runtime otherwise ends a program in which it is not the first library.
    append_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
  }
  return result;
}

}  // namespace tacho
