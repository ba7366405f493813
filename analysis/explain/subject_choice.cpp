#include "analysis/explain/subject_choice.hpp"

#include <algorithm>
#include <map>

#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

// Open work stands for its span only where a ring has overwritten the span's begin.
void drop_work_of_known_spans(std::vector<RankedOccurrence>& all) {
  std::map<NameId, Nanos> earliest;
  for (const RankedOccurrence& any : all) {
    if (!any.occurrence->open || !any.occurrence->is_async()) continue;
    Nanos& begin = earliest.try_emplace(any.occurrence->name, any.occurrence->begin).first->second;
    begin = std::min(begin, any.occurrence->begin);
  }
  std::erase_if(all, [&](const RankedOccurrence& any) {
    const Occurrence& work = *any.occurrence;
    const auto span = earliest.find(work.name);
    return work.open && work.kind() == OccurrenceKind::scope && span != earliest.end() && span->second <= work.begin;
  });
}

// Whether most of the inner one's delay is also the outer one's, so that the two are one hitch.
bool accounts_for(const RankedOccurrence& outer, const RankedOccurrence& inner) {
  return 2 * outer.excess > inner.excess && outer.is_hitch >= inner.is_hitch;
}

// A pattern may choose both the frames and the scopes inside them.
void drop_scopes_of_slow_frames(std::vector<RankedOccurrence>& all) {
  using Place = std::pair<std::uint64_t, Nanos>;  // the thread and the begin
  std::map<NameId, std::map<Place, RankedOccurrence>> slow_frames;
  for (const RankedOccurrence& any : all) {
    const Occurrence& frame = *any.occurrence;
    if (any.is_hitch && frame.kind() == OccurrenceKind::frame)
      slow_frames[frame.name].emplace(Place{frame.thread.serial, frame.begin}, any);
  }
  std::erase_if(all, [&](const RankedOccurrence& any) {
    const Occurrence& scope = *any.occurrence;
    return scope.kind() == OccurrenceKind::scope && std::ranges::any_of(slow_frames, [&](const auto& series) {
             const auto after = series.second.upper_bound({scope.thread.serial, scope.begin});
             if (after == series.second.begin()) return false;
             const auto& [place, frame] = *std::prev(after);
             return place.first == scope.thread.serial && scope.begin < frame.occurrence->end() &&
                    accounts_for(frame, any);
           });
  });
}

}  // namespace

bool is_worse(const RankedOccurrence& a, const RankedOccurrence& b) {
  if (a.is_hitch != b.is_hitch) return a.is_hitch;
  return a.excess != b.excess ? a.excess > b.excess : a.occurrence->key() < b.occurrence->key();
}

std::vector<RankedOccurrence> choose_subjects(std::vector<RankedOccurrence> ranked) {
  drop_work_of_known_spans(ranked);
  Nanos worst = 0;
  for (const RankedOccurrence& any : ranked) worst = std::max(worst, any.is_hitch ? any.excess : 0);
  const Nanos least = std::min(share_of(worst, tolerance::kLeastShareOfWorst), tolerance::kLeastFrameHitch);
  for (RankedOccurrence& any : ranked) any.is_hitch &= any.excess >= least;
  drop_scopes_of_slow_frames(ranked);

  // Of those that are no hitches, only the slowest can ever be shown.
  const auto hitches = std::ranges::count(ranked, true, &RankedOccurrence::is_hitch);
  const auto kept = std::min<std::ptrdiff_t>(hitches + 8 * ExplainOptions::kMost, std::ssize(ranked));
  std::nth_element(ranked.begin(), ranked.begin() + kept, ranked.end(), is_worse);
  ranked.resize(static_cast<std::size_t>(kept));
  std::ranges::sort(ranked, is_worse);

  // A delay shows in a scope and in all those around it, of which the outermost tells the most.
  using Place =
      std::tuple<std::uint64_t, std::optional<std::uint64_t>, Nanos>;  // the thread or the fiber, and the begin
  std::map<Place, std::size_t> scopes;
  std::vector<RankedOccurrence> chosen;
  for (const RankedOccurrence& next : ranked) {
    const Occurrence& occurrence = *next.occurrence;
    const auto place_at = [&](Nanos time) {
      return Place{occurrence.fiber ? 0 : occurrence.thread.serial, occurrence.fiber, time};
    };
    const auto after = scopes.lower_bound(place_at(std::max(occurrence.end(), occurrence.begin + 1)));
    const auto same =
        after != scopes.begin() && std::prev(after)->first >= place_at(0) ? std::prev(after) : scopes.end();
    if (occurrence.kind() != OccurrenceKind::scope) {
      chosen.push_back(next);
    } else if (same == scopes.end() || chosen[same->second].occurrence->end() <= occurrence.begin) {
      scopes.emplace(place_at(occurrence.begin), chosen.size());
      chosen.push_back(next);
    } else if (RankedOccurrence& inner = chosen[same->second];
               occurrence.duration > inner.occurrence->duration && accounts_for(next, inner)) {
      inner = next;
      const std::size_t index = same->second;
      scopes.erase(same);
      scopes.emplace(place_at(occurrence.begin), index);
    }
  }
  std::ranges::sort(chosen, is_worse);
  return chosen;
}

}  // namespace tacho
