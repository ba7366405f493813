#include "tools/input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "analysis/edit/open_traces.hpp"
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

Input::Input(const std::string& path, OpenOptions options) : name_(path) {
  open({seekable_path(path)}, std::move(options));
}

Input::Input(const std::vector<std::string>& files_or_folders, OpenOptions options) : name_(files_or_folders.at(0)) {
  std::vector<std::string> paths;
  std::ranges::transform(files_or_folders, std::back_inserter(paths), seekable_path);
  const std::vector<std::string> files = find_traces(paths);
  if (paths.size() > 1) name_ += fmt::format(" and {} more", show_count(paths.size() - 1));
  if (files.size() == 1 && files != paths) name_ = files.front();
  open(files, std::move(options));
}

void Input::open(const std::vector<std::string>& files, OpenOptions options) {
  if (const auto& folder = Symbols::folder(); folder && !std::filesystem::is_directory(*folder)) {
    throw std::runtime_error("--symbols: " + *folder + " is not a folder");
  }
  options.progress = [this](double share) { progress_.show(share); };
  options.threads = jobs_setting();
  try {
    trace_ = open_traces(files, std::move(options));
  } catch (const UnreadableTrace& error) {
    // What came through a pipe has another path than the user gave.
    if (files.size() > 1) throw;
    throw UnreadableTrace(name_ + (error.what() + files.front().size()));
  }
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
  // What many processes share is said once.
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> in_order;
  std::map<std::string, std::vector<const Recording*>> sharers;
  for (const Recording& recording : recordings) {
    for (const std::string& caveat : caveats_of(recording)) {
      if (!sharers.contains(caveat)) in_order.push_back(caveat);
      sharers[caveat].push_back(&recording);
    }
  }
  for (const std::string& caveat : in_order) {
    const std::vector<const Recording*>& some = sharers[caveat];
    if (some.size() >= recordings.size()) {
      caveats.push_back(caveat);
    } else if (some.size() > kMostNamed) {
      caveats.push_back(fmt::format("{} and {} more: {}", process_label(*trace_, *some.front()),
                                    show_count(some.size() - 1), caveat));
    } else {
      for (const Recording* one : some) caveats.push_back(fmt::format("{}: {}", process_label(*trace_, *one), caveat));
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
    std::set<std::tuple<std::string_view, bool, std::string_view>> written;
    for (const Recording& recording : trace_->recordings()) {
      for (const Source& source : recording.sources) {
        if (written.emplace(source.name, source.available, source.reason).second || !trace_->has_several_files())
          write_source(json, source);
      }
    }
  });
  json.values("notes", caveats());
}

void Input::tell_caveats() {
  hide_progress();
  for (const std::string& caveat : caveats()) tell(caveat);
}

std::vector<std::string> Input::damage() const {
  std::vector<std::string> sentences;
  for (const std::shared_ptr<OpenedFile>& file : trace_->index().files) {
    for (const std::string& sentence : file->damage.sentences())
      sentences.push_back((trace_->has_several_files() ? file->path : name_) + " is damaged: " + sentence);
  }
  return sentences;
}

int Input::finish() {
  hide_progress();
  for (const std::string& sentence : damage()) tell(sentence);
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

std::string process_label(const Trace& trace, const Recording& recording) {
  return process_label(recording) + (trace.has_several_files() ? " in " + recording.files.front()->path : "");
}

void write_source(JsonWriter& json, const Source& source) {
  json.object([&] {
    json.member("name", source.name);
    json.member("available", source.available);
    if (!source.available) json.member("reason", source.reason);
  });
}

}  // namespace tacho
