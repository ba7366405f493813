#include "analysis/live/monitor.hpp"

#include <algorithm>
#include <map>

#include "analysis/model/tolerances.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

// The window is this many slices at most, so that it moves in small steps.
constexpr Nanos kSlicesInWindow = 10;

bool is_series(NameKind kind) { return kind == NameKind::frame || kind == NameKind::async_span; }

}  // namespace

void Monitor::update() {
  const Nanos polled_at = monotonic_now();
  LiveUpdate update = source_->poll(window_ + kSecond);
  has_ended_ = update.has_ended;
  if (update.recording) recording_ = std::move(update.recording);
  if (!recording_) return;
  const Nanos seen = std::max(update.seen_alive, start_of(*recording_));
  clock_offset_ = std::max(clock_offset_, seen - monotonic_now());
  const Nanos until = has_ended_ ? seen + 1 : polled_at + clock_offset_ - update.delay;

  // After a gap, nothing is known of the threads' states.
  const std::vector<LiveChunk>& oldest = update.chunks.empty() ? update.unwritten : update.chunks;
  const bool follows_gap = !oldest.empty() && oldest.front().place.header.sequence != next_sequence_;
  if (!pass_ || follows_gap) {
    pass_.emplace(*recording_);
    reached_ = follows_gap ? oldest.front().place.header.first : start_of(*recording_);
  }
  if (!oldest.empty()) next_sequence_ = oldest.front().place.header.sequence + update.chunks.size();
  for (const LiveChunk& chunk : update.chunks) pass_->add(chunk);
  for (const LiveChunk& chunk : update.unwritten) pass_->add(chunk);
  hitches_.keep(update);

  std::size_t new_slices = 0;
  const Nanos longest_slice = window_ / kSlicesInWindow * 3 / 2 + 1;
  for (reached_ = std::max(reached_, until - window_); reached_ < until; ++new_slices) {
    const Nanos from = std::exchange(reached_, std::min(until, reached_ + longest_slice));
    pass_->advance({from, reached_});
  }
  find_suspects(new_slices);
  pass_->forget_before(reached_ - window_ + longest_slice / 4);
  hitches_.explain_suspect(*recording_, reached_, has_ended_);
}

// Like `explain`, it looks at scopes only where there are no frames or spans.
void Monitor::find_suspects(std::size_t new_slices) {
  const NameTable& names = pass_->trace().names();
  const std::deque<LivePass::Slice>& slices = pass_->slices();
  bool has_series = false;
  for (NameId name = 0; name < names.size() && !has_series; ++name) has_series = is_series(names.kind(name));
  for (std::size_t at = slices.size() - new_slices; at < slices.size(); ++at) {
    for (const NameId name : slices[at].rows.names()) {
      if (is_series(names.kind(name)) != has_series || names[name].category == kIdleCategory) continue;
      const ScopeStats& stats = *slices[at].rows.find(name);
      const Nanos longest = stats.durations.greatest();
      if (longest <= tolerance::kLeastHitch) continue;
      // A long hitch may be alone in its slice.
      Nanos usual = stats.percentile(50).value_or(0);
      for (std::size_t earlier = at; earlier-- > 0 && stats.count() <= 2 && usual == stats.percentile(50);) {
        if (const ScopeStats* before = slices[earlier].rows.find(name)) usual = before->percentile(50).value_or(0);
      }
      const bool is_first = at == 0 && stats.count() <= 2;
      if (longest - usual > std::max(share_of(usual, tolerance::kHitchShare), tolerance::kLeastHitch) || is_first)
        hitches_.suspect({stats.longest_begin, stats.longest_begin + longest}, longest - usual);
    }
  }
}

std::vector<LiveRow> Monitor::rows_of(std::vector<std::pair<Nanos, NameId>> ranked, std::size_t most) const {
  std::ranges::sort(ranked, std::greater());
  ranked.resize(std::min(ranked.size(), most));
  std::vector<LiveRow> rows;
  for (const auto& [rank, name] : ranked) {
    LiveRow& row = rows.emplace_back(LiveRow{pass_->trace().names()[name], pass_->trace().label(name), {}});
    for (const LivePass::Slice& slice : pass_->slices()) {
      if (const ScopeStats* stats = slice.rows.find(name)) row.stats.merge(*stats);
    }
  }
  return rows;
}

LiveFigures Monitor::figures(std::size_t most_rows) const {
  LiveFigures figures{
      .recording = recording_ ? &*recording_ : nullptr, .hitches = &hitches_.latest(), .has_ended = has_ended_};
  if (!pass_ || pass_->slices().empty()) return figures;
  const NameTable& names = pass_->trace().names();
  std::map<NameId, Nanos> ranks;
  for (const LivePass::Slice& slice : pass_->slices()) {
    for (const NameId name : slice.rows.names()) {
      const ScopeStats& stats = *slice.rows.find(name);
      ranks[name] += is_series(names.kind(name))             ? static_cast<Nanos>(stats.count())
                     : names[name].category == kIdleCategory ? -1
                                                             : stats.self;
    }
  }
  std::vector<std::pair<Nanos, NameId>> series;
  std::vector<std::pair<Nanos, NameId>> scopes;
  for (const auto& [name, rank] : ranks) (is_series(names.kind(name)) ? series : scopes).emplace_back(rank, name);
  figures.window = {pass_->slices().front().range.from, pass_->slices().back().range.to};
  figures.series = rows_of(std::move(series), most_rows);
  figures.scopes = rows_of(std::move(scopes), most_rows);
  figures.known = pass_->known_states();
  return figures;
}

}  // namespace tacho
