#include "tools/text/track_report.hpp"

#include <algorithm>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/table.hpp"

namespace tacho {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kDropReasons = {{
    {"no_slot", "its queue was full. Collect more often, or give it more slots"},
    {"no_times", "the device gave no times: it has no timer, was lost, or its queries were not ready"},
    {"bad_times", "its clock jumped, or wrapped around before they were collected"},
}};

std::span<const TrackRow> tracks_shown(const ReportView& view) {
  const std::vector<TrackRow>& rows = view.report.tracks.rows;
  return std::span(rows).first(std::min(rows.size(), view.most_rows));
}

Nanos active_time(const TrackRow& track) { return std::max<Nanos>(track.active.to - track.active.from, 0); }

std::uint64_t dropped_spans(const TrackRow& track) {
  std::uint64_t dropped = 0;
  for (const auto& [reason, count] : track.dropped) dropped += count;
  return dropped;
}

std::string show_part(std::uint64_t count, std::uint64_t all) {
  return count == 0 ? "0"
                    : fmt::format("{} ({:.0f}%)", show_count(count),
                                  100 * static_cast<double>(count) / static_cast<double>(all));
}

void print_bounds(Output& out, const ReportView& view) {
  Table table({"Frame", "Bound by CPU", "Bound by GPU", "Bound by pacing", "Not known"});
  for (const OrderedRow& row : view.ordering.rows(view.report.frames, view.most_rows)) {
    const auto found = view.report.tracks.bounds.find(row.name);
    if (found == view.report.tracks.bounds.end()) continue;
    const FrameBounds& bounds = found->second;
    const std::uint64_t all = bounds.cpu + bounds.gpu + bounds.pacing + bounds.unknown;
    table.add({label(row.label()), show_part(bounds.cpu, all), show_part(bounds.gpu, all),
               show_part(bounds.pacing, all), bounds.unknown > 0 ? show_part(bounds.unknown, all) : ""});
  }
  table.print(out);
}

void print_busy_times(Output& out, const ReportView& view) {
  const bool shows_pid = view.input.trace().recordings().size() > 1;
  Table table({"Track", "Pid", "Spans", "Dropped", "Busy", "Of", "Share", "Clock error"});
  for (const TrackRow& track : tracks_shown(view)) {
    const Nanos active = active_time(track);
    table.add(
        {label(track.name), shows_pid ? std::to_string(track.recording->pid) : "", show_count(track.spans),
         track.dropped.empty() ? "" : show_count(dropped_spans(track)),
         active > 0 ? (track.is_partial ? ">" : "") + show_duration(track.busy) : "-",
         active > 0 ? show_duration(active) : "-",
         active > 0 ? fmt::format("{:.0f}%", 100 * static_cast<double>(track.busy) / static_cast<double>(active)) : "-",
         track.clock_error ? show_duration(track.clock_error) : ""});
  }
  table.print(out);
}

void print_passes(Output& out, const ReportView& view) {
  std::map<std::string_view, std::vector<OrderedRow>> by_track;
  for (const OrderedRow& row : view.ordering.rows(view.report.scopes)) {
    if (const std::optional<std::string_view> track = view.track_of(row.name)) by_track[*track].push_back(row);
  }
  std::size_t tracks = 0;
  for (const auto& [track, rows] : by_track) {
    if (tracks++ == view.most_rows) break;
    Table table({"Pass on " + label(track), "Count", "Total", "Self", "p50", "p99", "p99.9", "Max"});
    for (const OrderedRow& row : std::span(rows).first(std::min(rows.size(), view.most_rows))) {
      const ScopeStats& stats = *row.stats;
      table.add({label(row.label()), show_count(stats.count()), show_duration(stats.total), show_duration(stats.self),
                 show_duration(stats.percentile(50)), show_duration(stats.percentile(99)),
                 show_duration(stats.percentile(99.9)), show_duration(stats.percentile(100))});
    }
    table.print(out);
    if (rows.size() > view.most_rows) out.print("{}\n", more_rows(rows.size() - view.most_rows));
  }
}

}  // namespace

void print_tracks(Output& out, const ReportView& view) {
  if (view.report.tracks.rows.empty()) return;
  print_bounds(out, view);
  print_busy_times(out, view);
  print_passes(out, view);
}

std::vector<std::string> notes_on_tracks(const ReportView& view) {
  std::vector<std::string> notes;
  std::uint64_t blocked = 0;
  std::uint64_t unmarked = 0;
  for (const auto& [row, bounds] : view.report.tracks.bounds) {
    blocked += bounds.cpu_blocked;
    unmarked += bounds.pacing_unmarked;
  }
  if (!view.report.tracks.bounds.empty())
    notes.emplace_back(
        "What a frame was bound by is inferred from when its thread went on and when the tracks were busy.");
  if (blocked > 0) {
    notes.push_back(
        fmt::format("In {} bound by the CPU, the thread was mostly blocked, and not for the GPU. If it waits "
                    "for the display or a frame limiter, give that scope the category `idle`.",
                    show_count(blocked, "frame")));
  }
  if (unmarked > 0) {
    notes.push_back(
        fmt::format("In {} bound by pacing there is no idle scope, but a sleep that evened out their times.",
                    show_count(unmarked, "frame")));
  }
  for (const TrackRow& track : tracks_shown(view)) {
    if (track.is_estimated) {
      notes.push_back(
          fmt::format("The clock of \"{}\" was not calibrated. Its durations are exact, but its spans' places "
                      "in time are inferred.",
                      label(track.name)));
    }
    if (track.is_partial)
      notes.push_back(
          fmt::format("> Some spans of \"{}\" came too late to count in its busy time.", label(track.name)));
    for (const auto& [reason, text] : kDropReasons) {
      if (const auto count = track.dropped.find(std::string(reason)); count != track.dropped.end())
        notes.push_back(
            fmt::format("\"{}\" dropped {}: {}.", label(track.name), show_count(count->second, "span"), text));
    }
  }
  return notes;
}

void write_tracks(JsonWriter& json, const ReportView& view) {
  json.array("tracks", [&] {
    for (const TrackRow& track : tracks_shown(view)) {
      json.object([&] {
        const bool has_spans = track.active.from <= track.active.to;
        json.member("name", track.name);
        json.member("pid", track.recording->pid);
        json.member("spans", track.spans);
        json.member("busy_ns", has_spans ? std::optional(track.busy) : std::nullopt);
        json.member("active_ns", has_spans ? std::optional(active_time(track)) : std::nullopt);
        json.member("partial", track.is_partial);
        json.member("dropped", dropped_spans(track));
        json.object("dropped_by_reason", [&] {
          for (const auto& [reason, count] : track.dropped) json.key(reason).value(count);
        });
        json.member("clock_error_ns", track.clock_error);
        json.member("estimated", track.is_estimated);
      });
    }
  });
}

void write_frame_bounds(JsonWriter& json, const ReportView& view, NameId row) {
  const auto found = view.report.tracks.bounds.find(row);
  if (found == view.report.tracks.bounds.end()) return json.member("bound_by", nullptr);
  const FrameBounds& bounds = found->second;
  json.object("bound_by", [&] {
    json.member("cpu", bounds.cpu);
    json.member("gpu", bounds.gpu);
    json.member("pacing", bounds.pacing);
    json.member("unknown", bounds.unknown);
    json.member("cpu_blocked", bounds.cpu_blocked);
    json.member("pacing_unmarked", bounds.pacing_unmarked);
    json.member("inferred", true);
  });
}

}  // namespace tacho
