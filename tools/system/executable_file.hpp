// On Linux: what a program's file says about whether a library can be preloaded into it.
#pragma once

#include <string>

namespace tacho {

struct ExecutableFile {
  // Searches PATH as execvp() does, and follows a script to its interpreter. A file that cannot be read is `ordinary`.
  static ExecutableFile of(const std::string& program);

  enum class Kind {
    ordinary,
    statically_linked,
    other_machine,    // such as a 32-bit program
    other_c_library,  // such as musl
    set_uid,
    set_gid,
    with_capabilities,
  };
  Kind kind = Kind::ordinary;
  bool links_tacho = false;  // statically; the preloaded library finds any other copy by itself
};

}  // namespace tacho
