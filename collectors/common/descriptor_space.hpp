// Finds numbers for the descriptors that a collector keeps open, of which there may be several for each CPU.
//
// They go above the low numbers. Those must stay free for the program, or, in the writer's own table, for the trace and
// the other files that the writer opens.
#pragma once

#include <sys/resource.h>

#include <optional>

#include "collectors/common/collector_thread.hpp"
#include "platform/file.hpp"

namespace tacho {

// To make room in the writer's own table, it may raise the process's limit on descriptors until it is destroyed.
class DescriptorSpace {
 public:
  explicit DescriptorSpace(const CollectorThread& caller) : is_private_(caller.own_descriptors) {}
  DescriptorSpace(const DescriptorSpace&) = delete;
  DescriptorSpace& operator=(const DescriptorSpace&) = delete;
  ~DescriptorSpace();

  // Renumbers the file. If there is no room, it sets errno and returns false, and the caller must close the file.
  [[nodiscard]] bool keep(File& file);

 private:
  bool raise_limit();

  bool is_private_;
  std::size_t kept_ = 0;
  std::optional<rlimit> limit_before_;
};

}  // namespace tacho
