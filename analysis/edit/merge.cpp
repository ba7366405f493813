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

// Keeps few files open, however many there are. One that is opened again may have grown, but keeps its recordings.
class Inputs {
 public:
  explicit Inputs(const std::vector<std::string>& paths)
      : paths_(paths), traces_(paths.size()), damage_(paths.size()) {}

  StoredTrace& open(std::size_t number) {
    constexpr std::size_t kKeptOpen = 32;
    if (traces_[number]) return *traces_[number];
    if (latest_ >= kKeptOpen) close(latest_);
    latest_ = number;
    return *(traces_[number] = std::make_unique<StoredTrace>(paths_[number]));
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
    const std::unique_ptr<StoredTrace> trace = std::move(traces_[number]);
    if (trace && trace->damage().size() > damage_[number].size()) damage_[number] = trace->damage();
  }

  const std::vector<std::string>& paths_;
  std::vector<std::unique_ptr<StoredTrace>> traces_;
  std::vector<std::vector<std::string>> damage_;
  std::size_t latest_ = 0;
};

// Containers on one machine have host names of their own, so those say nothing. Without ids, the clocks' zeroes are
// compared; the wall clock may have been corrected in between.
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

// In the order in which they started.
std::vector<Process> find_processes(const std::vector<std::string>& paths, Inputs& inputs) {
  std::vector<Process> processes;
  std::map<std::uint64_t, std::size_t> by_id;
  for (std::size_t file = 0; file < paths.size(); ++file) {
    for (std::size_t number = 0; const Recording& recording : inputs.open(file).recordings()) {
      const auto [entry, is_new] = by_id.try_emplace(recording.id, processes.size());
      if (is_new) processes.push_back({paths[file], {}});
      const auto open = [&inputs, file]() -> StoredTrace& { return inputs.open(file); };
      processes[entry->second].pieces.push_back({open, number++, recording});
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

Merged merge_traces(const std::vector<std::string>& paths, const std::string& path, bool any_clocks,
                    const Progress& progress) {
  NewTrace out(path, paths);
  Inputs inputs(paths);
  std::vector<Process> processes = find_processes(paths, inputs);
  Merged merged;
  check_clocks(processes, any_clocks, merged);

  std::set<std::uint32_t> pids;
  for (double done = 0; Process & process : processes) {
    const std::uint32_t pid = process.recording().os_pid;
    if (process.recording().described && !pids.insert(pid).second) {
      merged.remarks.push_back(
          fmt::format("{} has pid {} too, and shows with one from {} up", process.file, pid, kFirstSparePid));
    }
    write_joined(process.pieces, out);
    if (progress) progress(++done / static_cast<double>(processes.size()));
  }
  if (out.empty()) throw std::runtime_error("nothing in the traces can be read");
  out.finish();
  merged.damage = inputs.damage();
  return merged;
}

}  // namespace tacho
