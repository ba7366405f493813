// A Value for each path of scope names.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "analysis/model/scope_walker.hpp"

namespace tacho {

template <class Value>
class CallTree {
 public:
  static constexpr std::uint32_t kRoot = ScopeVisitor::kNoParent;

  struct Node {
    std::uint32_t parent = kRoot;
    NameId name = 0;
    Value value{};
  };

  CallTree() = default;
  CallTree(CallTree&&) noexcept = default;
  CallTree& operator=(CallTree&&) noexcept = default;

  // The index of the node, which is made if it is new.
  std::uint32_t child(std::uint32_t parent, NameId name) {
    const auto [entry, is_new] =
        index_.try_emplace(std::uint64_t{parent} << 32 | name, static_cast<std::uint32_t>(nodes_.size()));
    if (is_new) nodes_.push_back({parent, name});
    return entry->second;
  }

  Value& operator[](std::uint32_t index) { return nodes_[index].value; }

  // A parent comes before its children.
  [[nodiscard]] const std::deque<Node>& nodes() const { return nodes_; }

  void merge(const CallTree& other) {
    std::vector<std::uint32_t> here;
    for (const Node& node : other.nodes_) {
      here.push_back(child(node.parent == kRoot ? kRoot : here[node.parent], node.name));
      nodes_[here.back()].value.merge(node.value);
    }
  }

 private:
  struct Hash {
    std::size_t operator()(std::uint64_t key) const { return (key ^ key >> 29) * 0x9e37'79b9'7f4a'7c15 >> 32; }
  };

  std::deque<Node> nodes_;
  tsl::robin_map<std::uint64_t, std::uint32_t, Hash> index_;  // by the parent and the name
};

}  // namespace tacho
