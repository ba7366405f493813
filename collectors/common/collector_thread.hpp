#pragma once

#include <cstdint>

namespace tacho {

// Describes the thread on which the collectors run.
struct CollectorThread {
  bool is_ours = false;          // it is Tacho's writer thread, which is not traced
  bool own_descriptors = false;  // it has a descriptor table of its own, which the program cannot see
  std::uint32_t starter = 0;     // the program's thread that is starting the recording
  bool starter_alone = false;    // the starter is the program's only thread
  bool may_start_threads = true;
};

}  // namespace tacho
