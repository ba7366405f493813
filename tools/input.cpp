#include "tools/input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "analysis/summary/largest.hpp"
#include "analysis/symbols/symbols.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/text.hpp"
#include "tools/command.hpp"
#include "tools/output/output.hpp"
#include "tools/system/piped_input.hpp"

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

std::optional<std::string> remark_on_unended_scopes(const Trace& trace) {
  constexpr std::size_t kNamesShown = 3;
  const std::map<NameId, std::uint64_t> unended = trace.unpaired_scopes().unended;
  // A preloaded library cannot see the end of a loop's last turn.
  const auto is_preloaded = [](const Recording& any) {
    return std::ranges::any_of(any.metadata, [](const auto& entry) { return entry.first == "preload"; });
  };
  if (unended.empty() || std::ranges::any_of(trace.recordings(), is_preloaded)) return std::nullopt;
  std::uint64_t total = 0;
  for (const auto& [name, count] : unended) total += count;
  std::vector<std::string> names;
  for (const auto* row : largest(unended, kNamesShown, std::identity()))
    names.push_back(fmt::format("\"{}\" ({})", label(trace.label(row->first)), show_count(row->second)));
  return fmt::format(
      "{} never ended: {}{}. Check for an unmatched TRACE_BEGIN, which needs a TRACE_END on every path, or for an exit "
      "or a longjmp from inside a scope.",
      show_count(total, "scope"), fmt::join(names, ", "), unended.size() > kNamesShown ? " and others" : "");
}

// 0 leaves the choice to the reader.
std::size_t jobs_setting() {
  constexpr std::size_t kMost = 1024;
  const char* setting = std::getenv("TACHO_JOBS");
  std::size_t threads = 0;
  if (setting == nullptr || trim(setting).empty() || (parse_number(trim(setting), threads) && threads <= kMost))
    return threads;
  throw std::runtime_error(fmt::format("TACHO_JOBS: '{}' is not a number of threads from 1 to {}", setting, kMost));
}

}  // namespace

std::unique_ptr<Trace> open_trace(const std::string& path, Progress progress) {
  try {
    return std::make_unique<Trace>(seekable_path(path), std::move(progress), jobs_setting());
  } catch (const UnreadableTrace& error) {
    throw UnreadableTrace(path + ": " + error.what());
  }
}

Input::Input(const std::string& path) : path_(path) {
  if (const auto& folder = Symbols::folder(); folder && !std::filesystem::is_directory(*folder)) {
    throw std::runtime_error("--symbols: " + *folder + " is not a folder");
  }
  trace_ = open_trace(path, [this](double share) { progress_.show(share); });
}

std::uint64_t Input::lost() const {
  std::uint64_t lost = 0;
  for (const Recording& recording : trace_->recordings()) lost += recording.lost;
  return lost;
}

bool Input::knows_losses() const { return std::ranges::all_of(trace_->recordings(), &Recording::knows_losses); }

std::vector<std::string> Input::caveats() const {
  std::vector<std::string> caveats;
  if (lost() > 0) {
    caveats.push_back(
        fmt::format("The recording lost {}{}.", knows_losses() ? "" : "at least ", show_count(lost(), "event")));
  }
  const std::deque<Recording>& recordings = trace_->recordings();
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
  if (trace_->unpaired_scopes().has_strayed) {
    caveats.emplace_back(
        "A scope seems to have ended on another thread than it began on, so it stays open, and the scopes around it "
        "may have wrong times. For a fiber or coroutine, use TRACE_FIBER_ENTER and TRACE_FIBER_LEAVE, or "
        "tacho::Coroutine.");
  } else if (const std::optional<std::string> remark = remark_on_unended_scopes(*trace_)) {
    caveats.push_back(*remark);
  }
  return caveats;
}

void Input::write_caveats(JsonWriter& json) const {
  json.member("lost", knows_losses() ? std::optional(lost()) : std::nullopt);
  json.values("damage", trace_->damage());
  json.array("sources", [&] {
    for (const Recording& recording : trace_->recordings()) {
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
  for (const std::string& damage : trace_->damage()) tell(path_ + " is damaged: " + damage);
  return trace_->damage().empty() ? kExitDone : kExitDamaged;
}

Option symbols_option() {
  return {"--symbols", &Symbols::folder(), "Look here first for binaries and their debug files", "DIR"};
}

std::string process_label(const Recording& recording) {
  const std::string real =
      recording.pid != recording.os_pid ? fmt::format(", {} in its own view", recording.os_pid) : "";
  return fmt::format("{} (pid {}{})", recording.program, recording.pid, real);
}

void write_source(JsonWriter& json, const Source& source) {
  json.object([&] {
    json.member("name", source.name);
    json.member("available", source.available);
    if (!source.available) json.member("reason", source.reason);
  });
}

}  // namespace tacho
