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

// How much is read on each side of a suspect, for its neighbours, and how much for all suspects together.
constexpr Nanos kContext = kSecond;
constexpr Nanos kMostTogether = 3 * kSecond;

// One part in this many of the time that passes may be spent here, and so much can be saved up.
constexpr Nanos kBudgetDivisor = 200;
constexpr Nanos kMostCredit = 100 * kMillisecond;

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

void LiveHitches::explain_suspect(const Recording& recording, Nanos now) {
  credit_ = std::min(credit_ + (now - credited_at_.value_or(now - kSecond)) / kBudgetDivisor, kMostCredit);
  credited_at_ = now;
  std::erase_if(suspects_,
                [&](const Suspect& any) { return any.time.to <= std::max(explained_until_, now - kKeptTime); });
  if (suspects_.empty() || credit_ <= 0) return;

  // The worst is explained, with those that ended near it. Earlier ones are passed over.
  const TimeRange worst = std::ranges::max_element(suspects_, {}, &Suspect::excess)->time;
  const TimeRange ends{std::max(explained_until_, worst.to - kMostTogether), std::min(now, worst.to + kContext)};
  Nanos from = worst.from;
  for (const Suspect& any : suspects_) from = ends.holds(any.time.to) ? std::min(from, any.time.from) : from;
  const auto is_before = [&](const LiveChunk& chunk) { return chunk.place.header.last < from - kContext; };
  std::vector<LiveChunk> chunks(std::ranges::find_if_not(chunks_, is_before), chunks_.end());
  chunks.insert(chunks.end(), unwritten_.begin(), unwritten_.end());
  while (chunks.size() > 1 && chunks.back().place.header.first > ends.to + kContext) chunks.pop_back();

  const Nanos started = thread_cpu_time();
  add_hitches(*trace_of(recording, chunks), ends);
  credit_ -= thread_cpu_time() - started;
  explained_until_ = ends.to;
}

void LiveHitches::add_hitches(Trace& trace, TimeRange ends) {
  ExplainOptions options;
  options.most = 0;
  options.most_followed = kHitchesAtOnce;
  options.subjects = Subjects::frames_and_spans;
  const Explanations all = explain(trace, options).explanations;
  const auto earlier = std::ssize(latest_);
  for (const Explanation& slow : all.examined) {
    const Occurrence& subject = *slow.subject;
    if (subject.open || subject.end() <= ends.from || subject.end() > ends.to) continue;
    latest_.push_back({trace.label(subject.name), subject.begin,
                       wall_time_of(trace, *subject.thread.recording, subject.begin), subject.duration, slow.typical,
                       summarise_root(trace, slow)});
  }
  std::ranges::sort(latest_.begin() + earlier, latest_.end(), {}, &LiveHitch::begin);
  while (latest_.size() > kKeptHitches) latest_.pop_front();
}

}  // namespace tacho
