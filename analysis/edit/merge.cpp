#include "analysis/edit/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>

#include "analysis/edit/pieces.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

// The share of the work that opening the inputs is taken to be.
constexpr double kOpeningShare = 0.1;

// Keeps only a few files open, however many there are. A file that is opened again may have grown meanwhile.
class Inputs {
 public:
  Inputs(const std::vector<std::string>& paths, const TraceOpener& open)
      : paths_(paths), open_(open), inputs_(paths.size()), damage_(paths.size()) {}

  MergeInput& open(std::size_t number) {
    constexpr std::size_t kKeptOpen = 32;
    MergeInput& input = inputs_[number];
    if (input.trace) return input;
    if (latest_ >= kKeptOpen) close(latest_);
    latest_ = number;
    input.trace = open_(paths_[number]);
    input.chunks = chunks_by_recording(*input.trace);
    return input;
  }

  std::vector<std::string> damage() {
    std::vector<std::string> all;
    for (std::size_t number = 0; number < paths_.size(); ++number) {
      close(number);
      for (const std::string& sentence : damage_[number]) all.push_back(paths_[number] + " is damaged: " + sentence);
    }
    return all;
  }

 private:
  void close(std::size_t number) {
    const std::unique_ptr<Trace> trace = std::move(inputs_[number].trace);
    if (trace && trace->damage().size() > damage_[number].size()) damage_[number] = trace->damage();
  }

  const std::vector<std::string>& paths_;
  const TraceOpener& open_;
  std::vector<MergeInput> inputs_;
  std::vector<std::vector<std::string>> damage_;
  std::size_t latest_ = 0;
};

// Host names do not show this, because containers on one machine have their own. Without boot ids, this compares the
// dates at which the two clocks were zero, with some slack for corrections of the wall clock.
bool on_one_clock(const Recording& a, const Recording& b) {
  constexpr double kWallSlack = 10.0 * kSecond;
  if (!a.boot.empty() && !b.boot.empty()) return a.boot == b.boot;
  const auto zero = [](const Recording& each) {
    return static_cast<double>(each.start_wall) - static_cast<double>(each.start);
  };
  return std::abs(zero(a) - zero(b)) <= kWallSlack;
}

struct Process {
  std::string file;  // the first that has it
  std::vector<Piece> pieces;

  [[nodiscard]] const Recording& recording() const { return pieces.front().recording; }
  [[nodiscard]] std::string shown() const {
    return fmt::format("{} (on {}, started {})", file, recording().host, show_date(recording().start_wall));
  }
};

// Returns the processes in the order in which they started.
std::vector<Process> find_processes(const std::vector<std::string>& paths, Inputs& inputs, const Progress& progress) {
  std::vector<Process> processes;
  std::map<std::uint64_t, std::size_t> by_id;
  for (std::size_t file = 0; file < paths.size(); ++file) {
    progress(kOpeningShare * static_cast<double>(file) / static_cast<double>(paths.size()));
    for (const Recording& recording : inputs.open(file).trace->recordings()) {
      const auto [entry, is_new] = by_id.try_emplace(recording.id, processes.size());
      if (is_new) processes.push_back({paths[file], {}});
      const auto open = [&inputs, file]() -> MergeInput& { return inputs.open(file); };
      processes[entry->second].pieces.push_back({open, recording});
    }
  }
  if (processes.size() > kMaxListed) throw std::runtime_error("a trace cannot hold more than 65,536 processes");
  std::ranges::stable_sort(processes, {}, [](const Process& process) { return start_of(process.recording()); });
  return processes;
}

void check_clocks(std::vector<Process>& processes, bool any_clocks, Merged& merged) {
  const Process* first = nullptr;
  for (Process& process : processes) {
    if (!process.recording().described) continue;
    if (first == nullptr) first = &process;
    if (on_one_clock(first->recording(), process.recording())) continue;
    const std::string problem =
        fmt::format("{} and {} are of different machines, boots or time namespaces, so their times cannot be compared",
                    first->shown(), process.shown());
    if (!any_clocks) throw std::runtime_error(problem + "; --force merges them all the same");
    merged.remarks.push_back(problem);
    for (Piece& piece : process.pieces) {
      piece.recording.notes.emplace_back("Its times are of another machine or boot than the first process's.");
    }
  }
}

}  // namespace

Merged merge_traces(const std::vector<std::string>& paths, const TraceOpener& open, const std::string& path,
                    bool any_clocks, const Progress& progress) {
  NewTrace out(path, paths);
  Inputs inputs(paths, open);
  std::vector<Process> processes = find_processes(paths, inputs, progress);
  Merged merged;
  check_clocks(processes, any_clocks, merged);

  std::set<std::uint32_t> pids;
  for (double done = 0; Process & process : processes) {
    const std::uint32_t pid = process.recording().os_pid;
    if (process.recording().described && !pids.insert(pid).second) {
      merged.remarks.push_back(
          fmt::format("{} has pid {} too, and shows with one from {} up", process.file, pid, kFirstSparePid));
    }
    write_joined(process.pieces, out, [&](double share) {
      progress(std::lerp(kOpeningShare, 1.0, (done + share) / static_cast<double>(processes.size())));
    });
    ++done;
  }
  if (out.empty()) throw std::runtime_error("nothing in the traces can be read");
  out.finish();
  merged.damage = inputs.damage();
  return merged;
}

}  // namespace tacho
