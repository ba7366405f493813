// Applies `--where` and `--by`: decides from a scope's arguments whether it counts, and in which row.
//
// A row of `--by` gets a name of its own in the trace's NameTable, such as "request [route=/login]". The tables, the
// ordering and the gates therefore treat it like any other row.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "analysis/model/argument_filter.hpp"
#include "analysis/model/recording_labels.hpp"
#include "analysis/model/scope_walker.hpp"

namespace tacho {

struct ScopeSelection {
  ArgumentFilter where = {};
  std::vector<std::string> by = {};  // keys

  [[nodiscard]] bool empty() const { return where.empty() && by.empty(); }
  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> all = where.keys();
    all.insert(all.end(), by.begin(), by.end());
    return all;
  }
};

// Bounds on the rows of `--by`, and so on its memory. The further values of each name share one row.
constexpr std::size_t kMostGroupsOfName = 5'000;
constexpr std::size_t kMostGroups = 20'000;

// What a row of `--by` stands for.
struct RowGroup {
  NameId name = 0;  // as the program wrote it
  HeldArguments values = {};
  bool is_folded = false;  // it has all the values that came too late for a row of their own
};
using RowGroups = std::map<NameId, RowGroup>;  // by row

inline const RowGroup* find_group(const RowGroups& groups, NameId row) {
  const auto found = groups.find(row);
  return found != groups.end() ? &found->second : nullptr;
}

// A sentence for each thing that the user should know about a selection's result. They are not yet printable.
std::vector<std::string> selection_notes(const ScopeSelection& selection, const RowGroups& groups, bool has_rows);

class ScopeSelector {
 public:
  ScopeSelector(Trace& trace, const ScopeSelection& selection) : trace_(trace), selection_(selection) {}

  // Nothing if `--where` rejects the arguments. What has none of the keys of `--by` stays in the row of its name.
  std::optional<NameId> row_of(const Recording& recording, NameId name, std::span<const Argument> arguments);

  // A tree must know a scope's row when it begins, but arguments may come later. This reads the trace to find them.
  void find_late_arguments(const WalkOptions& options);

  // The following track the open scopes. Each one's tag, and `parent`, must be its Event::slot.

  // After find_late_arguments(), returns the scope's row, if it has one.
  std::optional<NameId> begin(const Event& event, std::uint32_t parent);
  void move_under(std::uint32_t slot, std::uint32_t parent) { open_[slot].parent = parent; }

  // Returns the scope with its row as its name, valid until the next call, or null if it does not count. Only the
  // recursive calls in that same row count as repeated.
  const Scope* end(const Recording& recording, const Scope& scope, bool is_finished, bool is_in_range);

  // For a scope of a run, in which none is inside another of its name.
  std::optional<NameId> row_of(const Recording& recording, const PlainRun& run, const Node& node);

  RowGroups take_groups() { return std::move(groups_); }

 private:
  struct InnerCalls {
    Repeated time;
    std::vector<std::uint64_t> gains;  // by counter
  };

  using CallsByRow = std::unordered_map<NameId, InnerCalls>;

  struct OpenRecord {
    std::uint32_t parent = 0;
    NameId first_name = 0;              // a scope may be renamed while it is open
    std::unique_ptr<CallsByRow> inner;  // the outermost finished calls inside it
  };

  NameId group_of(NameId name, std::span<const Argument> arguments);
  void count_recursion(CallsByRow& inner);
  void pass_outward(OpenRecord& record);

  Trace& trace_;
  const ScopeSelection& selection_;
  RecordingLabels labels_{selection_.keys()};
  RowGroups groups_;
  std::unordered_map<NameId, std::unordered_map<std::string, NameId>> rows_;  // by name and by the text of the values
  std::string values_text_;
  std::vector<std::pair<const Recording*, std::optional<NameId>>> without_arguments_;  // the last row of each name
  std::vector<Argument> node_arguments_;

  std::vector<OpenRecord> open_;            // by slot
  std::vector<std::uint32_t> open_counts_;  // by name, on all threads
  Scope selected_;
  std::vector<CounterGain> selected_gains_;

  struct LateRow {
    std::uint64_t scope;  // how many began before it
    std::optional<NameId> row;
  };
  std::deque<LateRow> late_rows_;  // in the order in which the scopes begin
  std::uint64_t begun_ = 0;
  bool is_for_tree_ = false;
};

}  // namespace tacho
