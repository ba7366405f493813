// Tells which process this memory belongs to, for children that were made without running the fork handlers.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>

#include "platform/mapping.hpp"
#include "platform/process.hpp"

namespace tacho {

// Points to a pid that reads as 0 in a forked child, and as the parent's in a child of vfork(). The pointer is null
// until the first recording.
inline constinit std::atomic<std::atomic<std::uint32_t>*> memory_owner = nullptr;

// Returns false if there is no memory.
inline bool track_memory_owner() {
  if (memory_owner != nullptr) return true;
  Mapping page = Mapping::anonymous(1, Mapping::Children::get_zeroes);
  if (page) memory_owner = new (page.release().data()) std::atomic<std::uint32_t>(current_pid());
  return memory_owner != nullptr;
}

// A child of vfork() runs in its parent's memory until exec, so it must neither start a recording nor join one.
inline bool is_child_of_vfork() { return memory_owner != nullptr && *memory_owner != current_pid(); }

}  // namespace tacho
