#include "analysis/live/live_hitches.hpp"

#include <algorithm>

#include "analysis/explain/explain.hpp"
#include "analysis/live/live_pass.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

constexpr Nanos kKeptTime = 60 * kSecond;
constexpr std::size_t kKeptBytes = 64 << 20;
constexpr std::size_t kKeptHitches = 100;
constexpr std::size_t kHitchesAtOnce = 8;

// The context is read on each side of a suspect, for its neighbours. In a busy program it is cut to about this many
// events, but not to less than this many times the suspect's duration.
constexpr Nanos kLongestContext = kSecond;
constexpr double kEventsInContext = 100'000;
constexpr Nanos kDurationsInContext = 2;

// Suspects that ended up to so many contexts before the worst are explained with it.
constexpr Nanos kContextsTogether = 3;

// One part in this many of the time that passes may be spent here, and so much can be saved up.
constexpr Nanos kBudgetDivisor = 200;
constexpr Nanos kMostCredit = 100 * kMillisecond;

// A suspect that is this many times worse than the last one does not wait for credit. Its cost is paid off afterwards.
constexpr Nanos kUrgentFactor = 4;

bool overlaps(const Occurrence& occurrence, Nanos begin, Nanos duration) {
  return begin < occurrence.end() && occurrence.begin < begin + duration;
}

// One stall can delay hundreds of requests, which must not crowd out the other hitches. So the worst of each name is
// taken first, and of those of one name that overlap, only the worst.
std::vector<RankedOccurrence> distinct_hitches(std::span<const RankedOccurrence> worst_first) {
  std::vector<RankedOccurrence> chosen;
  for (const bool needs_new_name : {true, false}) {
    for (const RankedOccurrence& next : worst_first) {
      const auto stands_for_it = [&](const RankedOccurrence& any) {
        const Occurrence& other = *any.occurrence;
        return other.name == next.occurrence->name &&
               (needs_new_name || overlaps(*next.occurrence, other.begin, other.duration));
      };
      if (chosen.size() < kHitchesAtOnce && std::ranges::none_of(chosen, stands_for_it)) chosen.push_back(next);
    }
  }
  return chosen;
}

}  // namespace

void LiveHitches::keep(const LiveUpdate& update) {
  for (const LiveChunk& chunk : update.chunks) bytes_ += chunks_.emplace_back(chunk).place.header.payload_size;
  unwritten_ = update.unwritten;
  while (!chunks_.empty() &&
         (bytes_ > kKeptBytes || chunks_.front().place.header.last < update.seen_alive - kKeptTime)) {
    bytes_ -= chunks_.front().place.header.payload_size;
    chunks_.pop_front();
  }
}

void LiveHitches::suspect(TimeRange time, Nanos excess) { suspects_.push_back({time, excess}); }

Nanos LiveHitches::context_of(TimeRange suspect) const {
  double events = 0;
  double time = 0;
  for (const LiveChunk& chunk : chunks_) {
    events += chunk.place.header.events;
    time += static_cast<double>(chunk.place.header.last - chunk.place.header.first);
  }
  if (events == 0) return kLongestContext;
  const double least = static_cast<double>(suspect.to - suspect.from) * kDurationsInContext;
  return static_cast<Nanos>(std::min<double>(std::max(kEventsInContext * time / events, least), kLongestContext));
}

void LiveHitches::explain_suspect(const Recording& recording, Nanos now, bool has_ended) {
  credit_ = std::min(credit_ + (now - credited_at_.value_or(now - kSecond)) / kBudgetDivisor, kMostCredit);
  credited_at_ = now;
  std::erase_if(suspects_,
                [&](const Suspect& any) { return any.time.to <= std::max(explained_until_, now - kKeptTime); });
  if (suspects_.empty()) return;

  // The worst is explained, with those that ended near it. Earlier ones are passed over.
  const auto [worst, excess] = std::ranges::max(suspects_, {}, &Suspect::excess);
  if (credit_ <= 0 && excess / kUrgentFactor <= last_excess_ && !has_ended) return;
  const Nanos context = context_of(worst);
  const TimeRange ends{std::max(explained_until_, worst.to - kContextsTogether * context),
                       std::min(now, worst.to + context)};
  Nanos from = worst.from;
  for (const Suspect& any : suspects_) from = ends.holds(any.time.to) ? std::min(from, any.time.from) : from;
  const auto is_before = [&](const LiveChunk& chunk) { return chunk.place.header.last < from - context; };
  std::vector<LiveChunk> chunks(std::ranges::find_if_not(chunks_, is_before), chunks_.end());
  chunks.insert(chunks.end(), unwritten_.begin(), unwritten_.end());
  while (chunks.size() > 1 && chunks.back().place.header.first > ends.to + context) chunks.pop_back();

  const Nanos started = thread_cpu_time();
  add_hitches(*trace_of(recording, chunks), ends);
  credit_ -= thread_cpu_time() - started;
  explained_until_ = ends.to;
  last_excess_ = excess;
}

// Whether the hitch ended within `ends`, and is not part of a stall that is listed already. A listed hitch of the same
// name stands for it if the two overlap, unless this one is over twice as long.
bool LiveHitches::is_new(const Trace& trace, const Occurrence& hitch, TimeRange ends) const {
  return !hitch.open && hitch.end() > ends.from && hitch.end() <= ends.to &&
         std::ranges::none_of(latest_, [&](const LiveHitch& any) {
           return overlaps(hitch, any.begin, any.duration) && any.duration >= hitch.duration / 2 &&
                  any.name == trace.label(hitch.name);
         });
}

void LiveHitches::add_hitches(Trace& trace, TimeRange ends) {
  ExplainOptions options;
  options.most = 0;
  options.most_followed = kHitchesAtOnce;
  options.subjects = Subjects::frames_and_spans;
  options.filter_subjects = [&](std::vector<RankedOccurrence>& subjects) {
    std::erase_if(subjects,
                  [&](const RankedOccurrence& any) { return !any.is_hitch || !is_new(trace, *any.occurrence, ends); });
    subjects = distinct_hitches(subjects);
  };
  const Explanations all = explain(trace, options).explanations;

  const auto earlier = std::ssize(latest_);
  const auto add = [&](const Explanation& slow) {
    const Occurrence& subject = *slow.subject;
    latest_.push_back({trace.label(subject.name), subject.begin,
                       wall_time_of(trace, *subject.thread.recording, subject.begin), subject.duration, slow.typical,
                       summarise_root(trace, slow)});
  };
  std::ranges::for_each(all.examined, add);
  // The requests of one stall can be so many that they make a phase.
  for (const ExplainedPhase& phase : all.phases) {
    if (is_new(trace, *phase.change.subject, ends)) add(phase.change);
  }
  std::ranges::sort(latest_.begin() + earlier, latest_.end(), {}, &LiveHitch::begin);
  while (latest_.size() > kKeptHitches) latest_.pop_front();
}

}  // namespace tacho
