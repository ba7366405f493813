// A picture has a row of bars for each thread or track. Time is cut into columns, each of which shows what filled most
// of it, so a picture's size does not follow the number of events.
#include <algorithm>

#include "analysis/wording/text.hpp"
#include "tools/web/page_data.hpp"

namespace tacho {
namespace {

constexpr std::size_t kPictureColumns = 400;
constexpr std::size_t kMostPictureLanes = 6;
constexpr std::size_t kMostPictureDepth = 5;
constexpr std::size_t kMostBarsInRow = 40;

using Lanes = std::vector<const TimelineLane*>;

void add_lane(Lanes& lanes, const TimelineLane* lane) {
  if (lane != nullptr && lanes.size() < kMostPictureLanes && std::ranges::find(lanes, lane) == lanes.end())
    lanes.push_back(lane);
}

// Bars in the same column are the same if these are. Scopes that were too short to be kept one by one have no call.
struct BarIdentity {
  NameId name;
  const ScopeCall* call;

  bool operator==(const BarIdentity&) const = default;
};

struct PictureColumn {
  const TimeSlice* slice = nullptr;
  std::vector<BarIdentity> stack = {};  // outermost first
};

std::vector<BarIdentity> stack_of(const TimeSlice& slice, std::span<const BarIdentity> before) {
  std::vector<BarIdentity> stack;
  for (const ScopeCall* call = slice.call; call != nullptr; call = call->parent) stack.push_back({call->name, call});
  std::ranges::reverse(stack);
  if (slice.call != nullptr || !slice.scope) return stack;
  // The calls around the column before still hold, if they last this long.
  for (const BarIdentity& outer : before) {
    if (outer.call != nullptr && outer.call->end >= slice.to) stack.push_back(outer);
  }
  for (const std::optional<NameId> name : {slice.caller, slice.scope}) {
    if (name && std::ranges::find(stack, *name, &BarIdentity::name) == stack.end()) stack.push_back({*name, nullptr});
  }
  return stack;
}

std::vector<PictureColumn> columns_of(const TimelineLane& lane, TimeRange range) {
  std::vector<PictureColumn> columns(kPictureColumns);
  const auto edge = [&](std::size_t column) {
    return range.from + static_cast<Nanos>(static_cast<double>(range.to - range.from) * column / kPictureColumns);
  };
  for (std::size_t at = 0; at < kPictureColumns; ++at) {
    const TimeRange own{edge(at), std::max(edge(at + 1), edge(at) + 1)};
    const std::span<const TimeSlice> slices = lane.slices_in(own);
    const auto longest = std::ranges::max_element(slices, {}, [own](const TimeSlice& any) { return any.time_in(own); });
    if (longest == slices.end() || longest->from >= own.to || longest->to <= own.from) continue;
    columns[at] = {&*longest, stack_of(*longest, at > 0 ? columns[at - 1].stack : std::span<const BarIdentity>())};
  }
  return columns;
}

// A bar is [first column, columns, label]. Of too many, the widest are kept.
template <class IdentityOf, class LabelOf>
Json bars_of(const std::vector<PictureColumn>& columns, const IdentityOf& identity_of, const LabelOf& label_of) {
  std::vector<std::pair<std::size_t, std::size_t>> bars;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (!identity_of(columns[at])) continue;
    if (at == 0 || identity_of(columns[at]) != identity_of(columns[at - 1])) bars.emplace_back(at, 0);
    ++bars.back().second;
  }
  std::ranges::stable_sort(bars, std::greater(), &std::pair<std::size_t, std::size_t>::second);
  bars.resize(std::min(bars.size(), kMostBarsInRow));
  std::ranges::sort(bars);
  Json row = Json::array();
  for (const auto& [first, count] : bars) row.push_back({first, count, label_of(columns[first])});
  return row;
}

// Of a deep stack, the levels that are the same throughout say the least, and are left out first.
Json rows_of(const Trace& trace, const TimelineLane& lane, TimeRange range) {
  const std::vector<PictureColumn> columns = columns_of(lane, range);
  std::size_t deepest = 0;
  for (const PictureColumn& column : columns) deepest = std::max(deepest, column.stack.size());
  Json scopes = Json::array();
  for (std::size_t depth = 0; depth < deepest && scopes.size() < kMostPictureDepth; ++depth) {
    Json row = bars_of(
        columns,
        [depth](const PictureColumn& any) {
          return depth < any.stack.size() ? std::optional(any.stack[depth]) : std::nullopt;
        },
        [&](const PictureColumn& any) { return label(trace.label(any.stack[depth].name)); });
    const bool is_constant = row.size() == 1 && row[0][1] >= kPictureColumns * 9 / 10;
    if (!is_constant || deepest - depth <= kMostPictureDepth) scopes.push_back(std::move(row));
  }
  const Json states = bars_of(
      columns,
      [](const PictureColumn& any) { return any.slice != nullptr ? std::optional(any.slice->kind) : std::nullopt; },
      [](const PictureColumn& any) { return kTimeKindNames.at(static_cast<std::size_t>(any.slice->kind)); });
  return {{"states", states}, {"scopes", scopes}};
}

// Each step is [lane, first column, columns]. The last is the root.
Json path_of(const Explanation& slow, const Lanes& lanes) {
  const Occurrence& subject = *slow.subject;
  const auto column_at = [&](Nanos time) {
    const Nanos since = std::clamp(time, subject.begin, subject.end()) - subject.begin;
    return std::llround(static_cast<double>(since) * kPictureColumns /
                        static_cast<double>(std::max<Nanos>(subject.duration, 1)));
  };
  Json path = Json::array();
  const auto add_step = [&](const TimelineLane* lane, TimeRange range) {
    const auto number = std::ranges::find(lanes, lane) - lanes.begin();
    if (number == std::ssize(lanes)) return;
    if (!path.empty() && path.back()[0] == number) path.erase(path.size() - 1);
    path.push_back({number, column_at(range.from), column_at(range.to) - column_at(range.from)});
  };
  // Time that is spread over many short scopes has no longest interval.
  const auto add_activity = [&](const Activity& activity) {
    const bool is_mostly_one = 2 * activity.longest.time >= activity.time;
    add_step(activity.longest.actor.lane, is_mostly_one ? activity.longest.range : activity.range);
  };
  if (slow.causes.empty() || !slow.is_hitch) return path;
  const Cause& cause = slow.causes.front();
  add_activity(cause.activity);
  for (const Link& link : cause.other_root ? cause.chain : std::span<const Link>())
    add_step(link.actor.value_or(Actor()).lane, link.range);
  add_activity(cause.root());
  return path;
}

// The subject's own threads come first, then the way to its root, and then what else took part.
Lanes lanes_of(const Explanations& all, const Explanation& slow) {
  const Occurrence& subject = *slow.subject;
  const WindowTimeline& timeline = all.timeline_of(*subject.thread.recording);
  Lanes lanes;
  add_lane(lanes, slow.details->lane);
  for (const Cause& cause : slow.causes) {
    add_lane(lanes, cause.activity.longest.actor.lane);
    for (const Link& link : std::span(cause.chain).first(std::min(cause.chain.size(), kMostPictureLanes / 2)))
      add_lane(lanes, link.actor.value_or(Actor()).lane);
    add_lane(lanes, cause.root().longest.actor.lane);
    if (!cause.chain.empty() && !cause.chain.back().meanwhile.empty())
      add_lane(lanes, cause.chain.back().meanwhile.front().longest.actor.lane);
  }
  for (const LanePart& part : break_down(timeline, subject).parts) add_lane(lanes, part.actor.lane);
  if (slow.most_typical != nullptr) {
    for (const LanePart& part : break_down(timeline, *slow.most_typical).parts) add_lane(lanes, part.actor.lane);
  }
  for (const TimelineLane& track : timeline.lanes) {
    if (track.is_track && track.recording == subject.thread.recording && subject.kind() == OccurrenceKind::frame)
      add_lane(lanes, &track);
  }
  return lanes;
}

}  // namespace

Json picture_of(const Explanations& all, const Explanation& slow) {
  const Lanes lanes = lanes_of(all, slow);
  const auto rows_in = [&](const TimelineLane& lane, const Occurrence* occurrence) {
    return occurrence != nullptr ? rows_of(*all.trace, lane, {occurrence->begin, occurrence->end()}) : Json();
  };
  Json picture = {{"columns", kPictureColumns}, {"path", path_of(slow, lanes)}, {"lanes", Json::array()}};
  if (slow.most_typical != nullptr) picture["typical_ns"] = slow.most_typical->duration;
  for (const TimelineLane* lane : lanes) {
    picture["lanes"].push_back({{"name", label(lane->name)},
                                {"tid", lane->is_track ? Json() : Json(lane->tid)},
                                {"slow", rows_in(*lane, slow.subject)},
                                {"typical", rows_in(*lane, slow.most_typical)}});
  }
  return picture;
}

}  // namespace tacho
