// Collects the frames, spans and scopes of some names, in bounded memory.
//
// Of each series it keeps a uniform sample, which is all of a short one, and the slowest few of every part of the
// trace. Both are chosen by the occurrences alone, so they do not depend on the order in which those are met.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "analysis/model/argument_filter.hpp"
#include "analysis/model/recording_labels.hpp"
#include "analysis/model/scope_walker.hpp"
#include "analysis/summary/run_queue.hpp"

namespace tacho {

enum class OccurrenceKind : std::uint8_t { frame, span, scope };
constexpr std::array<std::string_view, 3> kOccurrenceKindNames = {"frame", "span", "scope"};

struct Occurrence {
  static constexpr std::uint64_t kNoNumber = UINT64_MAX;

  const Site* site = nullptr;
  NameId name = 0;
  bool open = false;            // the trace ends inside it
  bool is_held_by_gpu = false;  // some time in its idle scopes was a wait for a track, and is not in `idle`
  Nanos begin = 0;
  Nanos duration = 0;
  Nanos idle = 0;
  Nanos ignored = 0;  // its waits for a CPU, if those are to be left out
  Origin thread;
  std::optional<std::uint64_t> fiber = {};  // that it ran on throughout
  Id id = {};                               // of an async span
  std::uint64_t number = kNoNumber;         // of a frame

  // A frame may move to another thread.
  Nanos handover = kNever;
  std::uint64_t last_thread = 0;  // its serial

  [[nodiscard]] OccurrenceKind kind() const {
    return site->type == EventType::frame   ? OccurrenceKind::frame
           : site->type == EventType::begin ? OccurrenceKind::scope
                                            : OccurrenceKind::span;
  }
  [[nodiscard]] bool is_async() const { return site->type == EventType::async_begin; }
  [[nodiscard]] bool is_on_track() const { return site->type == EventType::span; }
  [[nodiscard]] Nanos end() const { return begin + duration; }
  [[nodiscard]] std::size_t group() const { return thread.recording->group; }

  // The time by which it is ranked.
  [[nodiscard]] Nanos busy() const { return std::max<Nanos>(duration - idle - ignored, 0); }

  // Tells it from the others of its series, and orders them by time.
  [[nodiscard]] auto key() const { return std::tuple(begin, thread.serial, -duration, id.low, id.high); }
};

inline std::uint64_t hash_of(Nanos time) {
  const std::uint64_t mixed = static_cast<std::uint64_t>(time) * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 29) * 0xd6e8feb86659fd93;
}

// The occurrences of one name, or of one name and one value of an argument.
class OccurrenceSeries {
 public:
  OccurrenceSeries(TimeRange span, TimeRange asked, std::size_t sample_size);

  // Counts an occurrence, and tells whether add() would keep it.
  bool count(Nanos begin, Nanos busy) {
    ++count_;
    asked_count_ += asked_.holds(begin) ? 1 : 0;
    return hash_of(begin) <= sample_limit_ || busy >= slowest_floor_[part_of(begin)];
  }
  void add(const Occurrence& occurrence);
  void pin(const Occurrence& occurrence) { pinned_.push_back(occurrence); }
  void merge(const OccurrenceSeries& other);

  // Call it before any of the rest.
  void finish();

  [[nodiscard]] std::uint64_t count() const { return count_; }              // of the finished ones
  [[nodiscard]] std::uint64_t asked_count() const { return asked_count_; }  // those of them in OccurrenceOptions::range
  [[nodiscard]] bool is_complete() const { return sample_.size() == count_; }

  // Each is in the order of time. The candidates are all that have been kept, unfinished ones too.
  [[nodiscard]] const std::vector<Occurrence>& sample() const { return sample_; }
  [[nodiscard]] std::vector<const Occurrence*> candidates() const;

 private:
  [[nodiscard]] std::size_t part_of(Nanos begin) const {
    return std::min(static_cast<std::size_t>(std::max<Nanos>(begin - start_, 0) >> part_shift_),
                    slowest_floor_.size() - 1);
  }
  [[nodiscard]] bool has_all() const { return slowest_.empty(); }
  void start_sampling();
  void add_to_sample(const Occurrence& occurrence);
  void add_to_slowest(const Occurrence& occurrence);
  void trim_sample();

  Nanos start_;
  TimeRange asked_;
  int part_shift_ = 0;
  std::size_t sample_size_;
  std::uint64_t count_ = 0;
  std::uint64_t asked_count_ = 0;
  std::uint64_t sample_limit_ = UINT64_MAX;
  std::vector<Occurrence> sample_;
  std::vector<Nanos> slowest_floor_;  // by part: the least that is kept there, once it is full
  std::vector<std::vector<Occurrence>> slowest_;
  std::vector<Occurrence> pinned_;
};

struct OccurrenceOptions {
  std::optional<std::string> name = {};
  GroupRanges range = {};  // in which those to explain begin; their neighbours may lie outside it
  ArgumentFilter where = {};
  std::optional<std::string> by = {};  // the key of an argument
  std::optional<Id> id = {};           // the async spans that have it are kept whatever they took
  bool ignores_preemption = false;
  std::optional<std::unordered_set<std::uint64_t>> threads = {};  // by serial; those of others are not even neighbours

  [[nodiscard]] bool has_thread(std::uint64_t serial) const { return !threads || threads->contains(serial); }
  [[nodiscard]] bool needs_arguments() const { return !where.empty() || by; }
  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> all = where.keys();
    if (by) all.push_back(*by);
    return all;
  }
};

class OccurrenceCollector final : public ScopeVisitor {
 public:
  using Key = std::pair<NameId, std::optional<std::string>>;  // with the value of OccurrenceOptions::by

  // Further values of OccurrenceOptions::by share one series.
  static constexpr std::size_t kMostSeries = 256;

  // Without `names`, it is another pass's listener and takes the first names that it meets and that may be chosen.
  OccurrenceCollector(Trace& trace, std::size_t group, TimeRange range, const OccurrenceOptions& options,
                      const std::vector<NameId>& names = {});

  // Whether it has met this name, and kept its occurrences.
  [[nodiscard]] bool has(NameId name) const { return name < sample_sizes_.size() && sample_sizes_[name] != 0; }

  // How much of some frames' idle time does not count as idle, by their names and begins. Call it before the pass.
  using GpuWaits = std::map<std::tuple<const Recording*, NameId, Nanos>, Nanos>;
  void set_gpu_waits(GpuWaits waits) { gpu_waits_ = std::move(waits); }

  std::map<Key, OccurrenceSeries> finish();

  Nanos takes_runs_until(Nanos now) override;
  void run(const Thread& thread, const PlainRun& run) override;
  void finished(const Thread& thread, const Scope& scope) override;
  void unfinished(const Thread& thread, const Scope& scope, Nanos last_seen) override;
  void loose(const LooseScope& scope) override;
  void frame(const Frame& frame) override;

 private:
  struct Part {
    std::map<Key, OccurrenceSeries> series;
    std::vector<OccurrenceSeries*> by_name;  // those without a value
  };

  void keep(NameId name);
  void meet_new_names();
  bool wants(const Scope& scope);
  OccurrenceSeries& series_of(Part& part, NameId name, std::optional<std::string> value = {}) const;
  [[nodiscard]] Occurrence occurrence_of(const Scope& scope, Origin thread) const;
  void add(const Occurrence& occurrence, std::span<const Argument> arguments);
  void add_run(Part& part, const KeptRun& run) const;

  Trace& trace_;
  TimeRange range_;
  TimeRange span_;
  TimeRange asked_;
  const OccurrenceOptions& options_;
  RecordingLabels labels_{options_.keys()};
  bool takes_first_names_;
  NameId met_ = 0;  // how many of the trace's names have been looked at
  bool has_frames_or_spans_ = false;
  std::size_t kept_ = 0;
  bool keeps_scopes_ = false;
  std::vector<std::size_t> sample_sizes_;  // by NameId; 0 if it is not kept. It changes only while no run is queued.
  std::size_t pinned_ = 0;
  GpuWaits gpu_waits_;
  Part own_;
  std::vector<Part> parts_;
  RunQueue runs_;
};

}  // namespace tacho
