// The names of Linux's system calls on the target, from a list that the build generates.
#pragma once

#include <sys/syscall.h>

#include <string_view>

namespace tacho {

// The names are arrays and not pointers, so that loading the library needs no relocations for them.
struct NamedSystemCall {
  int number;
  char name[28];
};
inline constexpr NamedSystemCall kSystemCalls[] = {
#include <system_calls.inc>
};

// Empty for a call that is newer than the headers that Tacho was built with.
inline std::string_view system_call_name(long number) {
  for (const NamedSystemCall& call : kSystemCalls) {
    if (call.number == number) return call.name;
  }
  return {};
}

}  // namespace tacho
