// Finds out what this user can record on this machine. Each function returns why a source is unavailable, or an empty
// string.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "collectors/selection/counter_selection.hpp"

namespace tacho {

class Machine {
 public:
  Machine();
  ~Machine();

  // `flag` is one of kernel_flags().
  std::string why_no_flag(std::string_view flag);
  std::string why_no_stacks(std::string_view flag);
  std::string why_no_provider(std::string_view name);
  std::string why_no_samples(const CounterRequest& request);
  // The patterns are separated by spaces. One match is enough.
  std::string why_no_tracepoint(std::string_view patterns);

  static CpuModel cpu();
  static std::uint64_t memory_bytes();

 private:
  struct Knowledge;
  std::unique_ptr<Knowledge> knowledge_;
};

}  // namespace tacho
