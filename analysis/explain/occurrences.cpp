#include "analysis/explain/occurrences.hpp"

#include <algorithm>

#include "analysis/model/name_pattern.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

// The first series get a large sample, and further ones a small one.
constexpr std::size_t kLargeSample = 16 << 10;
constexpr std::size_t kSmallSample = 1 << 10;
constexpr std::size_t kSeriesWithLargeSample = 4;

constexpr Nanos kParts = 256;
constexpr std::size_t kSlowestInPart = 8;

constexpr std::size_t kMostFirstNames = 32;
constexpr std::size_t kMostPinned = 4096;

bool is_earlier(const Occurrence& a, const Occurrence& b) {
  return a.begin != b.begin ? a.begin < b.begin : a.key() < b.key();
}

bool is_slower(const Occurrence& a, const Occurrence& b) {
  return a.busy() != b.busy() ? a.busy() > b.busy() : a.key() < b.key();
}

}  // namespace

OccurrenceSeries::OccurrenceSeries(TimeRange span, TimeRange asked, std::size_t sample_size)
    : start_(span.from), asked_(asked), sample_size_(sample_size), slowest_floor_(kParts) {
  while ((span.to - span.from) >> part_shift_ >= kParts) ++part_shift_;
}

void OccurrenceSeries::add(const Occurrence& occurrence) {
  if (!has_all()) add_to_slowest(occurrence);
  add_to_sample(occurrence);
}

void OccurrenceSeries::add_to_sample(const Occurrence& occurrence) {
  if (hash_of(occurrence.begin) > sample_limit_) return;
  sample_.push_back(occurrence);
  if (sample_.size() == 2 * sample_size_) trim_sample();
}

// Until now the sample has had every occurrence, and so the slowest too.
void OccurrenceSeries::start_sampling() {
  if (!has_all()) return;
  slowest_.resize(kParts);
  for (const Occurrence& occurrence : sample_) add_to_slowest(occurrence);
}

// The sample is the occurrences with the least hashes.
void OccurrenceSeries::trim_sample() {
  if (sample_.size() <= sample_size_) return;
  start_sampling();
  const auto last = sample_.begin() + static_cast<std::ptrdiff_t>(sample_size_ - 1);
  std::nth_element(sample_.begin(), last, sample_.end(), [](const Occurrence& a, const Occurrence& b) {
    return a.begin != b.begin ? hash_of(a.begin) < hash_of(b.begin) : a.key() < b.key();
  });
  sample_limit_ = hash_of(last->begin);
  sample_.resize(sample_size_);
}

void OccurrenceSeries::add_to_slowest(const Occurrence& occurrence) {
  const std::size_t part = part_of(occurrence.begin);
  if (occurrence.busy() < slowest_floor_[part]) return;
  std::vector<Occurrence>& slowest = slowest_[part];
  slowest.insert(std::ranges::upper_bound(slowest, occurrence, is_slower), occurrence);
  if (slowest.size() > kSlowestInPart) slowest.pop_back();
  if (slowest.size() == kSlowestInPart) slowest_floor_[part] = slowest.back().busy();
}

void OccurrenceSeries::merge(const OccurrenceSeries& other) {
  count_ += other.count_;
  asked_count_ += other.asked_count_;
  if (other.sample_limit_ < sample_limit_) {
    start_sampling();
    sample_limit_ = other.sample_limit_;
    std::erase_if(sample_, [this](const Occurrence& any) { return hash_of(any.begin) > sample_limit_; });
  }
  for (const Occurrence& occurrence : other.sample_) other.has_all() ? add(occurrence) : add_to_sample(occurrence);
  for (const std::vector<Occurrence>& part : other.slowest_) {
    for (const Occurrence& occurrence : part) add_to_slowest(occurrence);
  }
}

void OccurrenceSeries::finish() {
  trim_sample();
  std::ranges::sort(sample_, is_earlier);
  std::ranges::sort(pinned_, is_slower);
}

std::vector<const Occurrence*> OccurrenceSeries::candidates() const {
  std::vector<const Occurrence*> all;
  const auto add_all = [&all](const std::vector<Occurrence>& some) {
    for (const Occurrence& occurrence : some) all.push_back(&occurrence);
  };
  add_all(sample_);
  if (has_all() && pinned_.empty()) return all;
  add_all(pinned_);
  std::ranges::for_each(slowest_, add_all);
  std::ranges::stable_sort(all, [](const Occurrence* a, const Occurrence* b) { return is_earlier(*a, *b); });
  all.erase(
      std::unique(all.begin(), all.end(), [](const Occurrence* a, const Occurrence* b) { return !is_earlier(*a, *b); }),
      all.end());
  return all;
}

OccurrenceCollector::OccurrenceCollector(Trace& trace, std::size_t group, TimeRange range,
                                         const OccurrenceOptions& options, const std::vector<NameId>& names)
    : trace_(trace),
      range_(range),
      span_{std::max(range.from, trace.span(group).from), std::min(range.to, trace.span(group).to)},
      asked_(options.range[group]),
      options_(options),
      takes_first_names_(names.empty()),
      parts_(trace.pool().size()),
      runs_(trace, [this](std::size_t part, const KeptRun& run) { add_run(parts_[part], run); }) {
  for (const NameId name : names) keep(name);
}

void OccurrenceCollector::keep(NameId name) {
  runs_.finish();
  if (name >= sample_sizes_.size()) sample_sizes_.resize(name + std::size_t{1});
  sample_sizes_[name] = kept_++ < kSeriesWithLargeSample ? kLargeSample : kSmallSample;
  keeps_scopes_ |= trace_.names().kind(name) == NameKind::scope;
}

// The reader knows a name before it gives an event with it. Unless the user names them, scopes are explained only where
// there are no frames or spans.
void OccurrenceCollector::meet_new_names() {
  for (; met_ < trace_.names().size(); ++met_) {
    const NameKind kind = trace_.names().kind(met_);
    const bool is_frame_or_span = kind == NameKind::frame || kind == NameKind::async_span;
    if (is_frame_or_span && !options_.name && !std::exchange(has_frames_or_spans_, true)) {
      runs_.finish();
      sample_sizes_.clear();
      kept_ = 0;
      keeps_scopes_ = false;
    }
    if (kept_ == kMostFirstNames || !(is_frame_or_span || kind == NameKind::scope || kind == NameKind::span)) continue;
    const Name& name = trace_.names()[met_];
    if (options_.name ? is_named_exactly(*options_.name, name) || matches_name(trim(*options_.name), name)
                      : is_frame_or_span || (!has_frames_or_spans_ && !name.text.starts_with("tacho:")))
      keep(met_);
  }
}

bool OccurrenceCollector::wants(const Scope& scope) {
  if (takes_first_names_ && scope.name >= met_) meet_new_names();
  return has(scope.name) && range_.holds(scope.begin);
}

OccurrenceSeries& OccurrenceCollector::series_of(Part& part, NameId name, std::optional<std::string> value) const {
  if (!value && name < part.by_name.size() && part.by_name[name] != nullptr) return *part.by_name[name];
  // Past the limit, further values share the series of the occurrences that have none.
  if (value && part.series.size() >= kMostSeries && !part.series.contains({name, value})) value.reset();
  const bool is_further_value = value && part.series.size() > kSeriesWithLargeSample;
  OccurrenceSeries& series =
      part.series.try_emplace({name, value}, span_, asked_, is_further_value ? kSmallSample : sample_sizes_[name])
          .first->second;
  if (value) return series;
  if (name >= part.by_name.size()) part.by_name.resize(name + std::size_t{1});
  return *(part.by_name[name] = &series);
}

Occurrence OccurrenceCollector::occurrence_of(const Scope& scope, Origin thread) const {
  return {scope.site,  scope.name,     false,          false,
          scope.begin, scope.duration, scope.off.idle, options_.ignores_preemption ? scope.off.preempted : 0,
          thread};
}

void OccurrenceCollector::add(const Occurrence& occurrence, std::span<const Argument> arguments) {
  if (!options_.has_thread(occurrence.thread.serial)) return;
  if (options_.needs_arguments()) arguments = labels_.before(*occurrence.thread.recording, arguments);
  if (!options_.where.empty() && !options_.where.accepts(arguments)) return;
  OccurrenceSeries& series =
      series_of(own_, occurrence.name, options_.by ? argument_text(arguments, *options_.by) : std::nullopt);
  if (!occurrence.open && series.count(occurrence.begin, occurrence.busy())) series.add(occurrence);
  // Unfinished spans come oldest first.
  const bool is_asked_for = occurrence.is_async() && occurrence.id == options_.id;
  if (is_asked_for || (occurrence.open && pinned_++ < kMostPinned)) series.pin(occurrence);
}

// The series of an argument's values are made in the order of time, so those scopes are taken one by one.
Nanos OccurrenceCollector::takes_runs_until(Nanos now) {
  return now < range_.from ? range_.from : now >= range_.to ? kNever : options_.by ? 0 : range_.to;
}

void OccurrenceCollector::run(const Thread& thread, const PlainRun& run) {
  if (!range_.holds(run.scopes.end) || !options_.has_thread(thread.serial)) return;
  if (takes_first_names_) meet_new_names();
  if (!keeps_scopes_) return;
  if (run.nodes().size() < RunQueue::kShortestRun) return add_run(own_, KeptRun(thread, run));
  runs_.push(thread, run);
}

void OccurrenceCollector::add_run(Part& part, const KeptRun& run) const {
  std::vector<Argument> arguments;
  RecordingLabels labels(options_.keys());
  for (const Node& node : run.nodes) {
    const DecodedChunk::Meaning& meaning = run.chunk->meanings[node.code];
    if (!has(meaning.name)) continue;
    if (!options_.where.empty()) {
      run.chunk->read_arguments(node, arguments);
      if (!options_.where.accepts(labels.before(*run.thread.recording, arguments))) continue;
    }
    OccurrenceSeries* known = meaning.name < part.by_name.size() ? part.by_name[meaning.name] : nullptr;
    OccurrenceSeries& series = known != nullptr ? *known : series_of(part, meaning.name);
    if (series.count(node.time, node.duration))
      series.add({meaning.site, meaning.name, false, false, node.time, node.duration, 0, 0, run.thread, run.fiber});
  }
}

void OccurrenceCollector::finished(const Thread& thread, const Scope& scope) {
  if (scope.is_work() || !wants(scope)) return;
  Occurrence occurrence = occurrence_of(scope, Origin(thread));
  if (thread.fiber && scope.depth >= thread.fiber->base) occurrence.fiber = thread.fiber->id;
  add(occurrence, scope.args);
}

// A scope counts as unfinished only if the trace was cut short inside it.
void OccurrenceCollector::unfinished(const Thread& thread, const Scope& scope, Nanos last_seen) {
  const Recording& recording = *thread.recording;
  if (recording.ending == EndingKind::exit || last_seen < end_of(recording) || scope.depth >= thread.open.size() ||
      scope.site->is_idle || !wants(scope))
    return;
  Occurrence occurrence = occurrence_of(scope, Origin(thread));
  occurrence.open = true;
  occurrence.duration = last_seen - scope.begin;
  if (thread.fiber && scope.depth >= thread.fiber->base) occurrence.fiber = thread.fiber->id;
  add(occurrence, scope.args);
}

void OccurrenceCollector::loose(const LooseScope& scope) {
  const Recording& recording = *scope.origin.recording;
  if (scope.is_work() || !wants(scope) || (!scope.finished && !(scope.at_end && recording.ending != EndingKind::exit)))
    return;
  Occurrence occurrence = occurrence_of(scope, scope.origin);
  occurrence.open = !scope.finished;
  if (occurrence.open) occurrence.duration = watched_until(recording) - scope.begin;
  if (occurrence.is_async()) occurrence.id = scope.id;
  if (occurrence.kind() == OccurrenceKind::scope) occurrence.fiber = scope.id.low;
  add(occurrence, scope.args);
}

void OccurrenceCollector::frame(const Frame& frame) {
  if (!wants(frame)) return;
  Occurrence occurrence = occurrence_of(frame, frame.origin);
  occurrence.open = !frame.finished;
  if (occurrence.open) occurrence.duration = watched_until(*frame.origin.recording) - frame.begin;
  // A pass over a range has not seen all the earlier marks.
  if (range_.from == TimeRange().from) occurrence.number = frame.number;
  if (frame.handover && frame.fiber) occurrence.fiber = frame.fiber;
  if (frame.handover && !frame.fiber) occurrence.handover = *frame.handover;
  occurrence.last_thread = frame.last_thread.serial;
  if (const auto wait = gpu_waits_.find({frame.origin.recording, frame.name, frame.begin}); wait != gpu_waits_.end()) {
    occurrence.is_held_by_gpu = true;
    occurrence.idle -= std::min(wait->second, occurrence.idle);
  }
  add(occurrence, frame.args);
}

std::map<OccurrenceCollector::Key, OccurrenceSeries> OccurrenceCollector::finish() {
  runs_.finish();
  for (const Part& part : std::exchange(parts_, {})) {
    for (const auto& [key, series] : part.series) {
      if (has(key.first)) series_of(own_, key.first).merge(series);
    }
  }
  std::vector<OccurrenceSeries*> all;
  for (auto& [key, series] : own_.series) all.push_back(&series);
  trace_.pool().for_each(all.size(), [&](std::size_t index) { all[index]->finish(); });
  return std::move(own_.series);
}

}  // namespace tacho
