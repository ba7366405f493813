#pragma once

#include <cstdint>

namespace tacho {

// How the calling thread stands to the program.
struct CollectorThread {
  bool is_ours = false;          // it is Tacho's, and is not to be traced
  bool own_descriptors = false;  // the program cannot see its descriptors
  std::uint32_t starter = 0;     // the program's thread that is starting the recording
  bool starter_alone = false;    // the program has no other
  bool may_start_threads = true;
};

}  // namespace tacho
