// Finds recursion: which of a thread's open scopes is the innermost with a given name.
//
// Most scopes do not recurse, and a 64-bit filter says so at once. The exact index is brought up to date only when the
// filter cannot, so a lookup takes constant time on average however deep the stack is.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "formats/read/decoded_chunk.hpp"

namespace tacho {

class OpenNames {
 public:
  using Filter = std::uint64_t;
  static Filter bit_of(NameId name) { return Filter{1} << (name % 64); }

  void push(NameId name) { scopes_.push_back({filter(scopes_.size()) | bit_of(name), name, kNone}); }
  void pop() {
    if (indexed_ == scopes_.size()) innermost_[scopes_.back().name] = scopes_[--indexed_].next_outward;
    scopes_.pop_back();
  }

  // Has the bit of each name among the `depth` outermost scopes.
  [[nodiscard]] Filter filter(std::size_t depth) const { return depth == 0 ? 0 : scopes_[depth - 1].filter; }

  // The position of the innermost scope with this name among the `depth` outermost.
  std::optional<std::size_t> find(NameId name, std::size_t depth) {
    if ((filter(depth) & bit_of(name)) == 0) return std::nullopt;
    if (scopes_[depth - 1].name == name) return depth - 1;
    for (; indexed_ < depth; ++indexed_) {
      std::uint32_t& innermost = innermost_.try_emplace(scopes_[indexed_].name, kNone).first.value();
      scopes_[indexed_].next_outward = innermost;
      innermost = static_cast<std::uint32_t>(indexed_);
    }
    const auto found = innermost_.find(name);
    std::uint32_t at = found == innermost_.end() ? kNone : found->second;
    while (at != kNone && at >= depth) at = scopes_[at].next_outward;
    return at == kNone ? std::nullopt : std::optional<std::size_t>(at);
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct Entry {
    Filter filter;
    NameId name;
    std::uint32_t next_outward;  // the next scope with this name; set when the entry is indexed
  };

  std::vector<Entry> scopes_;
  std::size_t indexed_ = 0;  // how many of the outermost scopes are in `innermost_`
  tsl::robin_map<NameId, std::uint32_t> innermost_;
};

// Finds recursion among the nodes of runs of plain scopes.
class RunRecursion {
 public:
  // Call for each node of a run in turn. Returns whether it is inside another of that run with the same name.
  bool is_repeat(const Node& node, NameId name) {
    if (name >= outermost_until_.size()) outermost_until_.resize(name + std::size_t{1});
    const bool inside = nodes_ < outermost_until_[name];
    if (!inside) outermost_until_[name] = nodes_ + node.size;
    ++nodes_;
    return inside;
  }

 private:
  std::uint64_t nodes_ = 0;                     // so far, in all runs
  std::vector<std::uint64_t> outermost_until_;  // by name: that count after its latest outermost scope
};

}  // namespace tacho
