#include "analysis/summary/scope_selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/wording/units.hpp"

namespace tacho {

std::vector<std::string> selection_notes(const ScopeSelection& selection, const RowGroups& groups, bool has_rows) {
  std::vector<std::string> notes;
  if (!selection.where.empty() && !has_rows) notes.emplace_back("No frame, span or scope matches --where.");
  for (const std::string& key : selection.by) {
    const auto has_key = [&](const auto& entry) { return find_argument(entry.second.values.view(), key) != nullptr; };
    if (has_rows && std::ranges::none_of(groups, has_key))
      notes.push_back(fmt::format(
          "--by: no frame, span or scope here has an argument '{}', and it is no key of the metadata.", key));
  }
  if (groups.size() >= kMostGroups ||
      std::ranges::any_of(groups, [](const auto& entry) { return entry.second.is_folded; })) {
    notes.push_back(fmt::format(
        "--by gives a row to the first {} values of a name, and to {} in all. Later values share the row marked [other "
        "values], or the name's own row if it has no other. --where can choose among them.",
        show_count(kMostGroupsOfName), show_count(kMostGroups)));
  }
  return notes;
}

std::optional<NameId> ScopeSelector::row_of(const Recording& recording, NameId name,
                                            std::span<const Argument> arguments) {
  arguments = labels_.before(recording, arguments);
  if (!selection_.where.accepts(arguments)) return std::nullopt;
  return selection_.by.empty() ? name : group_of(name, arguments);
}

std::optional<NameId> ScopeSelector::row_of(const Recording& recording, const PlainRun& run, const Node& node) {
  const DecodedChunk::Meaning& meaning = run.meaning_of(node);
  if (!meaning.site->fields.empty()) {
    (*run.chunk)->read_arguments(node, node_arguments_);
    return row_of(recording, meaning.name, node_arguments_);
  }
  if (meaning.name >= without_arguments_.size()) without_arguments_.resize(meaning.name + std::size_t{1});
  auto& [of_recording, row] = without_arguments_[meaning.name];
  if (std::exchange(of_recording, &recording) != &recording) row = row_of(recording, meaning.name, {});
  return row;
}

NameId ScopeSelector::group_of(NameId name, std::span<const Argument> arguments) {
  values_text_.clear();
  for (const std::string& key : selection_.by) {
    if (const Argument* argument = find_argument(arguments, key))
      values_text_.append(values_text_.empty() ? "" : ", ").append(key).append("=").append(argument_text(*argument));
  }
  if (values_text_.empty()) return name;
  // A name that first comes when there is no room for more rows keeps all its values in its own row.
  if (groups_.size() >= kMostGroups && !rows_.contains(name)) return name;
  std::unordered_map<std::string, NameId>& rows = rows_[name];
  if (const auto found = rows.find(values_text_); found != rows.end()) return found->second;

  const bool is_folded = rows.size() >= kMostGroupsOfName || groups_.size() >= kMostGroups;
  const auto [entry, is_new] = rows.try_emplace(is_folded ? "other values" : values_text_);
  if (!is_new) return entry->second;
  NameTable& names = trace_.vocabulary().names();
  const NameId row = entry->second = names.with_text(name, fmt::format("{} [{}]", names.text(name), entry->first));
  RowGroup& group = groups_[row] = {.name = name, .is_folded = is_folded};
  for (const std::string& key : selection_.by) {
    const Argument* argument = is_folded ? nullptr : find_argument(arguments, key);
    if (argument != nullptr) group.values.merge({argument, 1});
  }
  return row;
}

void ScopeSelector::find_late_arguments(const WalkOptions& options) {
  class Finder final : public ScopeVisitor {
   public:
    explicit Finder(ScopeSelector& selector) : selector_(selector) {}

    std::uint32_t begin(const Event& event, std::uint32_t /*parent*/) override {
      if (event.slot >= at_begin_.size()) at_begin_.resize(event.slot + std::size_t{1});
      at_begin_[event.slot] = {begun_++, selector_.row_of(*event.recording, event.name, event.args)};
      return event.slot;
    }
    void finished(const Thread& thread, const Scope& scope) override {
      const std::optional<NameId> row = selector_.row_of(*thread.recording, scope.name, scope.args);
      if (row != at_begin_[scope.tag].row) selector_.late_rows_.push_back({at_begin_[scope.tag].scope, row});
    }
    void unfinished(const Thread& thread, const Scope& scope, Nanos /*last_seen*/) override { finished(thread, scope); }

   private:
    ScopeSelector& selector_;
    std::vector<LateRow> at_begin_;  // by slot
    std::uint64_t begun_ = 0;
  } finder(*this);
  is_for_tree_ = true;
  ScopeWalker(trace_, options).walk(finder);
  std::ranges::sort(late_rows_, {}, &LateRow::scope);
}

std::optional<NameId> ScopeSelector::begin(const Event& event, std::uint32_t parent) {
  if (event.slot >= open_.size()) open_.resize(event.slot + std::size_t{1});
  if (event.name >= open_counts_.size()) open_counts_.resize(event.name + std::size_t{1});
  open_[event.slot] = {parent, event.name, nullptr};
  ++open_counts_[event.name];
  const std::uint64_t number = begun_++;
  if (!is_for_tree_) return std::nullopt;
  if (late_rows_.empty() || late_rows_.front().scope != number) return row_of(*event.recording, event.name, event.args);
  const std::optional<NameId> row = late_rows_.front().row;
  late_rows_.pop_front();
  return row;
}

const Scope* ScopeSelector::end(const Recording& recording, const Scope& scope, bool is_finished, bool is_in_range) {
  OpenRecord& record = open_[scope.tag];
  const bool may_be_recursive = --open_counts_[record.first_name] > 0 || scope.name != record.first_name;
  const std::optional<NameId> row = is_in_range ? row_of(recording, scope.name, scope.args) : std::nullopt;
  if (row) {
    selected_ = scope;
    selected_.name = *row;
    const bool concerns_recursion = may_be_recursive || scope.repeated.duration != 0;
    if (is_finished && concerns_recursion) {
      if (!record.inner) record.inner = std::make_unique<CallsByRow>();
      count_recursion(*record.inner);
    }
  }
  if (record.inner) pass_outward(record);
  return row ? &selected_ : nullptr;
}

// Takes what the calls inside `selected_` have reported as its repeated part, and puts it in their place.
void ScopeSelector::count_recursion(CallsByRow& inner) {
  InnerCalls& calls = inner[selected_.name];
  selected_.repeated = std::exchange(calls.time, {selected_.duration, selected_.off});
  selected_gains_.assign(selected_.gains.begin(), selected_.gains.end());
  for (CounterGain& gain : selected_gains_) {
    if (gain.counter >= calls.gains.size()) calls.gains.resize(gain.counter + std::size_t{1});
    gain.repeated = std::min(gain.amount, std::exchange(calls.gains[gain.counter], gain.amount));
  }
  selected_.gains = selected_gains_;
}

// The smaller table is added to the larger, which keeps a deep stack from taking quadratic time.
void ScopeSelector::pass_outward(OpenRecord& record) {
  std::unique_ptr<CallsByRow> smaller = std::move(record.inner);
  if (record.parent == ScopeVisitor::kNoParent) return;
  std::unique_ptr<CallsByRow>& larger = open_[record.parent].inner;
  if (!larger || larger->size() < smaller->size()) larger.swap(smaller);
  if (!smaller) return;
  for (const auto& [row, calls] : *smaller) {
    InnerCalls& sum = (*larger)[row];
    sum.time += calls.time;
    sum.gains.resize(std::max(sum.gains.size(), calls.gains.size()));
    for (std::size_t counter = 0; counter < calls.gains.size(); ++counter) sum.gains[counter] += calls.gains[counter];
  }
}

}  // namespace tacho
