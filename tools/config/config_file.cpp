#include "tools/config/config_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/wording/text.hpp"
#include "collectors/perf/perf_consent.hpp"
#include "collectors/selection/selection.hpp"
#include "platform/file.hpp"
#include "tools/output/output.hpp"
#include "tools/system/host.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMaxNamedOnLine = 8;
// The system limits the length of an environment variable.
constexpr std::size_t kMaxUnmetPassedOn = 100;

// The user's own items come last, so they win. They are checked here, because the program ignores a whole list that has
// a bad item.
void collect_also(std::string_view items) {
  const std::string_view own = variable("TACHO_COLLECT");
  const std::string both = fmt::format("{},{}", items, own);
  const bool good = Selection::parse(both).has_value();
  if (!good) tell(fmt::format("TACHO_COLLECT accepts {}, not '{}'; using the file's alone", Selection::kAccepts, own));
  set_variable("TACHO_COLLECT", good ? both : std::string(items));
}

// Prints one line for each reason, since a profile can have hundreds of providers.
void tell_unmet(const std::vector<Profile::UnmetRequest>& unmet) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Profile::UnmetRequest& each : unmet) by_reason[each.reason].push_back(each.kind + " " + each.name);
  for (auto& [reason, names] : by_reason) {
    if (const std::size_t count = names.size(); count > kMaxNamedOnLine + 1) {
      names.resize(kMaxNamedOnLine);
      names.push_back(fmt::format("and {} more that `tacho config` lists", count - kMaxNamedOnLine));
    }
    tell(fmt::format("cannot honour {}: {}", fmt::join(names, ", "), reason));
  }
}

}  // namespace

ConfigFile::ConfigFile(const std::string& argument) : path_(argument) {
  std::string name;
  if (const std::size_t mark = argument.rfind('!'); mark != std::string::npos && !file_status(argument.c_str())) {
    path_.resize(mark);
    name = trim(std::string_view(argument).substr(mark + 1));
  }
  XmlElement root = read_xml(path_);
  if (root.name != kWprRoot) {
    gator_ = read_gator_file(path_, root);
    if (!name.empty()) throw std::runtime_error(fmt::format("{} has counters, and no profile '{}'", path_, name));
    return;
  }
  profiles_ = read_wpr_profiles(path_, std::move(root));
  chosen_ = profiles_named(profiles_, name);
  to_record_ = profile_to_record(chosen_, equal_ignoring_case(variable("TACHO_MODE"), "ring"));
  if (!name.empty())
    std::stable_partition(chosen_.begin(), chosen_.end(), [&](const WprPart* one) { return one == to_record_; });
}

void ConfigFile::apply(bool strict) const {
  if (!gator_) return apply_profile(strict);
  for (const GatorCounter& counter : gator_->counters) {
    if (!counter.reason.empty()) tell(fmt::format("{} cannot be recorded: {}", counter.name, counter.reason));
  }
  set_variable(kDerivedVariable, gator_->derived_setting());
  if (gator_->needs_stats()) collect_also("stats");
}

void ConfigFile::apply_profile(bool strict) const {
  if (to_record_ == nullptr) {
    throw std::runtime_error(fmt::format("{} has several profiles, so say which with !NAME after it: {}", path_,
                                         list_profile_names(chosen_)));
  }
  // The user asks for the sources of this profile, so they are tried under a seccomp filter too.
  perf_events_requested = true;
  Machine machine;
  Profile profile = translate_profile(*to_record_, machine);
  if (strict && std::ranges::any_of(profile.unmet, &Profile::UnmetRequest::strict)) {
    std::erase_if(profile.unmet, [](const Profile::UnmetRequest& each) { return !each.strict; });
    tell_unmet(profile.unmet);
    throw std::runtime_error(
        fmt::format("{} marks that Strict, so nothing is run; --no-strict records the rest", profile.id));
  }
  tell_unmet(profile.unmet);

  for (const auto& [name, value] : profile.settings()) {
    if (name == "TACHO_COLLECT") {
      collect_also(value);
    } else if (variable(name.c_str()).empty()) {
      set_variable(name.c_str(), value);
    }
  }
  // The trace lists a counter that comes with a reason among its missing sources.
  GatorFile missing;
  for (const Profile::UnmetRequest& each : profile.unmet) {
    if (each.has_item || missing.counters.size() == kMaxUnmetPassedOn) continue;
    GatorCounter& counter = missing.counters.emplace_back();
    counter.name = label(each.kind + " " + each.name);
    counter.reason = printable(each.reason);
  }
  set_variable(kDerivedVariable, missing.derived_setting());
}

}  // namespace tacho
