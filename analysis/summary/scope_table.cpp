#include "analysis/summary/scope_table.hpp"

#include "platform/compiler.hpp"

namespace tacho {
namespace {

// The rows of thousands of names do not fit the cache, so each is fetched this many scopes ahead.
constexpr std::size_t kPrefetchDistance = 16;
constexpr std::size_t kSitesThatFitCache = 512;

}  // namespace

void ScopeTable::add_page(NameId page) {
  if (page >= pages_.size()) pages_.resize(page + std::size_t{1});
  pages_[page] = std::make_unique<Page>();
  const std::uint32_t capacity = exact_capacity_for(page * kPageRows);
  for (ScopeStats& row : *pages_[page]) row.durations = Distribution<Nanos>(capacity);
}

const ScopeStats* ScopeTable::find(NameId name) const {
  if (name / kPageRows >= pages_.size() || !pages_[name / kPageRows]) return nullptr;
  const ScopeStats& row = (*pages_[name / kPageRows])[name % kPageRows];
  return row.count() > 0 || row.details().open > 0 || row.details().work > 0 || row.details().longest_open > 0
             ? &row
             : nullptr;
}

std::vector<NameId> ScopeTable::names() const {
  std::vector<NameId> names;
  for (NameId name = 0; name < pages_.size() * kPageRows; ++name) {
    if (find(name) != nullptr) names.push_back(name);
  }
  return names;
}

void ScopeTable::add(const DecodedChunk& chunk, std::span<const Node> nodes, bool may_recurse, bool is_unknown) {
  const DecodedChunk::Meaning* const meanings = chunk.meanings.data();
  if (chunk.meanings.size() <= kSitesThatFitCache) {
    std::array<ScopeStats*, kSitesThatFitCache> rows;  // by code
    const bool is_long = nodes.size() > 4 * chunk.meanings.size();
    if (is_long) std::fill_n(rows.begin(), chunk.meanings.size(), nullptr);
    for (const Node& node : nodes) {
      ScopeStats*& row = rows[node.code];
      if (!is_long || row == nullptr) row = &(*this)[meanings[node.code].name];
      row->add_plain(node);
    }
  } else {
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (at + kPrefetchDistance < nodes.size()) {
        const ScopeStats& later = (*this)[meanings[nodes[at + kPrefetchDistance].code].name];
        TACHO_PREFETCH_TO_WRITE(&later.total);
        TACHO_PREFETCH_TO_WRITE(&later.durations + 1);
        const Node& sooner = nodes[at + kPrefetchDistance / 2];
        (*this)[meanings[sooner.code].name].durations.prefetch(sooner.duration);
      }
      (*this)[meanings[nodes[at].code].name].add_plain(nodes[at]);
    }
  }
  if (!may_recurse && !is_unknown) return;
  for (const Node& node : nodes) {
    const NameId name = meanings[node.code].name;
    const bool repeats = may_recurse && recursion_.is_repeat(node, name);
    if (repeats || is_unknown) (*this)[name].correct_plain(node, repeats);
  }
}

void ScopeTable::merge(ScopeTable other) {
  if (pages_.size() < other.pages_.size()) pages_.resize(other.pages_.size());
  for (std::size_t page = 0; page < other.pages_.size(); ++page) {
    std::unique_ptr<Page> theirs = std::move(other.pages_[page]);
    if (!pages_[page]) pages_[page].swap(theirs);
    for (std::size_t row = 0; theirs && row < kPageRows; ++row) (*pages_[page])[row].merge((*theirs)[row]);
  }
}

}  // namespace tacho
