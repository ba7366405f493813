#include "tools/input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "tools/command.hpp"
#include "analysis/summary/largest.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/system/piped_input.hpp"
#include "analysis/symbols/symbols.hpp"

namespace tacho {
namespace {

std::vector<std::string> caveats_of(const Recording& recording) {
  std::vector<std::string> caveats = recording.gaps;
  if (recording.uncut_start) caveats.emplace_back("This is a range that was cut out of a longer recording.");
  if (recording.first_sequence > 0) caveats.emplace_back("Older events made room for these, and are not included.");
  for (const Source& source : recording.sources) {
    if (source.available) continue;
    caveats.push_back(fmt::format("{} was not recorded: {} (see `tacho doctor`).", source.name, source.reason));
  }
  caveats.insert(caveats.end(), recording.notes.begin(), recording.notes.end());
  return caveats;
}

std::optional<std::string> remark_on_unended_scopes(const TraceReader& reader) {
  constexpr std::size_t kNamesShown = 3;
  const std::map<NameId, std::uint64_t> unended = reader.unended_scopes();
  if (unended.empty()) return std::nullopt;
  std::uint64_t total = 0;
  for (const auto& [name, count] : unended) total += count;
  std::vector<std::string> names;
  for (const auto* row : largest(unended, kNamesShown, std::identity()))
    names.push_back(fmt::format("\"{}\" ({})", label(reader.label(row->first)), show_count(row->second)));
  return fmt::format(
      "{} never ended: {}{}. Check for an unmatched TRACE_BEGIN, which needs a TRACE_END on every path, or for an exit "
      "or a longjmp from inside a scope.",
      show_count(total, "scope"), fmt::join(names, ", "), unended.size() > kNamesShown ? " and others" : "");
}

}  // namespace

Input::Input(const std::string& path) : path_(path) {
  if (const auto& folder = Symbols::folder(); folder && !std::filesystem::is_directory(*folder)) {
    throw std::runtime_error("--symbols: " + *folder + " is not a folder");
  }
  try {
    reader_.emplace(seekable_path(path), [this](double share) { progress_.show(share); });
  } catch (const UnreadableTrace& error) {
    throw UnreadableTrace(path + ": " + error.what());
  }
}

std::uint64_t Input::lost() const {
  std::uint64_t lost = 0;
  for (const Recording& recording : reader_->recordings()) lost += recording.lost;
  return lost;
}

bool Input::knows_losses() const { return std::ranges::all_of(reader_->recordings(), &Recording::knows_losses); }

std::vector<std::string> Input::caveats() const {
  std::vector<std::string> caveats;
  if (lost() > 0) {
    caveats.push_back(
        fmt::format("The recording lost {}{}.", knows_losses() ? "" : "at least ", show_count(lost(), "event")));
  }
  const std::deque<Recording>& recordings = reader_->recordings();
  std::vector<std::vector<std::string>> own;
  std::map<std::string, std::size_t> sharers;
  for (const Recording& recording : recordings) {
    for (const std::string& caveat : own.emplace_back(caveats_of(recording))) ++sharers[caveat];
  }
  // What all processes share is said once.
  for (std::size_t number = 0; number < recordings.size(); ++number) {
    for (const std::string& caveat : own[number]) {
      if (sharers[caveat] < recordings.size()) {
        caveats.push_back(fmt::format("{}: {}", process_label(recordings[number]), caveat));
      } else if (number == 0) {
        caveats.push_back(caveat);
      }
    }
  }
  if (reader_->has_strayed_scopes()) {
    caveats.emplace_back(
        "A scope seems to have ended on another thread than it began on, so it stays open, and the scopes around it "
        "may have wrong times. For a fiber or coroutine, use TRACE_FIBER_ENTER and TRACE_FIBER_LEAVE, or "
        "tacho::Coroutine.");
  } else if (const std::optional<std::string> remark = remark_on_unended_scopes(*reader_)) {
    caveats.push_back(*remark);
  }
  return caveats;
}

void Input::write_caveats(JsonWriter& json) const {
  json.member("lost", knows_losses() ? std::optional(lost()) : std::nullopt);
  json.values("damage", reader_->damage());
  json.array("sources", [&] {
    for (const Recording& recording : reader_->recordings()) {
      for (const Source& source : recording.sources) write_source(json, source);
    }
  });
  json.values("notes", caveats());
}

void Input::tell_caveats() {
  hide_progress();
  for (const std::string& caveat : caveats()) tell(caveat);
}

int Input::finish() {
  hide_progress();
  for (const std::string& damage : reader_->damage()) tell(path_ + " is damaged: " + damage);
  return reader_->damage().empty() ? kExitDone : kExitDamaged;
}

Option symbols_option() {
  return {"--symbols", &Symbols::folder(), "Look here first for binaries and their debug files", "DIR"};
}

std::string process_label(const Recording& recording) {
  const std::string real =
      recording.pid != recording.os_pid ? fmt::format(", {} in its own view", recording.os_pid) : "";
  return fmt::format("{} (pid {}{})", recording.program, recording.pid, real);
}

Nanos start_of(const Recording& recording) {
  return recording.described ? recording.start : recording.first_event.value_or(0);
}

Nanos end_of(const Recording& recording) {
  return std::max({start_of(recording), recording.end.value_or(0), recording.last_event.value_or(0),
                   recording.crash ? recording.crash->time : 0});
}

Nanos kept_from(const Recording& recording) {
  return std::max(start_of(recording), recording.first_sequence > 0 ? recording.first_event.value_or(0) : 0);
}

Nanos watched_until(const Recording& recording) {
  const Nanos end = end_of(recording);
  return std::min(end, recording.paused_since.value_or(end));
}

TimeRange span_of(const std::deque<Recording>& recordings) {
  TimeRange span{start_of(recordings.front()), 0};
  for (const Recording& each : recordings)
    span = {std::min(span.from, start_of(each)), std::max(span.to, end_of(each))};
  return span;
}

Nanos start_of(const TraceReader& reader) { return span_of(reader.recordings()).from; }
Nanos end_of(const TraceReader& reader) { return span_of(reader.recordings()).to; }

void write_source(JsonWriter& json, const Source& source) {
  json.object([&] {
    json.member("name", source.name);
    json.member("available", source.available);
    if (!source.available) json.member("reason", source.reason);
  });
}

}  // namespace tacho
