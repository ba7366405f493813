// Finds the frame rule for an instruction in its module's .eh_frame, and remembers it. It must live in a Mapped.
#pragma once

#include <array>

#include "collectors/unwind/code_map.hpp"
#include "collectors/unwind/frame_rule.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class FrameTables {
 public:
  explicit FrameTables(OwnMemory& memory) : memory_(memory) {}

  // Returns null if the code has no call frame information. The result is valid until the next call.
  const FrameRule* rule_at(std::uint64_t instruction, const CodeMap::Region& region);

 private:
  // A module's functions by address, in the form of .eh_frame_hdr's table.
  struct Index {
    struct Row {
      std::int32_t function;  // both are relative to `base`
      std::int32_t fde;
    };
    std::uint64_t identity = 0;
    std::uint64_t base = 0;
    std::span<Row> rows;
    Mapping memory;
  };

  struct CachedRule {
    std::uint64_t instruction;
    std::uint64_t identity;
    std::optional<FrameRule> rule;
  };

  const Index& index_of(const CodeMap::Region& region);
  void copy_index(const Module& module, Index& index);
  void build_index(const Module& module, Index& index);
  std::optional<FrameRule> read_rule(std::uint64_t instruction, const Index& index);
  FrameEntry read_entry(std::uint64_t address, std::span<std::uint8_t> room);

  static constexpr int kCacheBits = 12;

  OwnMemory& memory_;
  bool unreadable_ = false;  // the module has gone during this lookup. It may come back, so nothing is remembered.
  std::size_t indexes_made_ = 0;
  std::array<Index, 128> indexes_;
  union {  // so that it starts as the mapping's zeroes, which match no module, and stays untouched
    // NOLINTNEXTLINE(readability-identifier-naming): it is private
    std::array<CachedRule, 1 << kCacheBits> cache_;
  };
  FrameEntry last_cie_;  // in `cie_`; most functions of a module share one
  std::uint64_t last_cie_identity_ = 0;
  std::array<std::uint8_t, 256> cie_;
  std::array<std::uint8_t, 64 << 10> fde_;
};

}  // namespace tacho
