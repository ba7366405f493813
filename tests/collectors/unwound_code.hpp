// Optimised code that blocks at the bottom of stacks of several shapes. It is compiled with frame pointers and without.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace tacho::test {

struct StackBottom {
  int descriptor = -1;                 // the innermost function reads it
  std::vector<std::uint64_t> callers;  // of that function, as the compiler's unwinder finds them
  std::mutex lock;                     // guards `callers`, in a way that ThreadSanitizer sees in uninstrumented code
  std::atomic<int> tid = 0;
};

struct StackShape {
  const char* name;
  void (*run)(StackBottom& bottom);
};

std::span<const StackShape> shapes_with_frame_pointers();
std::span<const StackShape> shapes_without_frame_pointers();

}  // namespace tacho::test
