// Several processes of one `tacho record` may record, and the name that was asked for goes to whichever starts first or
// last. This file gives that name to the trace that the user most likely wants.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tacho {

struct RecordedTrace {
  // Fills in the fields after `is_running`, unless the trace cannot be read.
  void read_description();

  std::string path;
  bool is_running = false;
  std::string program = {};
  std::uint32_t pid = 0;
  std::string preload = {};  // the metadata of that name; empty if the program has recorded itself
  bool is_part = false;      // a snapshot, or an earlier file of a rotation
  std::uintmax_t size = 0;
};

// Swaps the main trace's name with that of the trace at `wanted`, if the preloaded library recorded that one.
void give_name_to_main_trace(std::vector<RecordedTrace>& traces, const std::string& wanted, std::uint32_t command_pid);

}  // namespace tacho
