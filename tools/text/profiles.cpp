#include "tools/text/profiles.hpp"

#include <fmt/format.h>

#include "analysis/wording/text.hpp"
#include "platform/file.hpp"

namespace tacho {
namespace {

void write_counters(JsonWriter& json, std::string_view name, const std::vector<Profile::Counter>& counters,
                    bool with_intervals) {
  json.array(name, [&] {
    for (const Profile::Counter& counter : counters) {
      json.object([&] {
        json.member("name", counter.name);
        if (with_intervals) json.member("interval", counter.interval);
        json.member("source", counter.item.empty() ? std::nullopt : std::optional(counter.item));
      });
    }
  });
}

}  // namespace

void print_profile(Output& out, const Profile& profile) {
  out.print("{}{}{}\n", printable(profile.id), profile.description.empty() ? "" : ": ", printable(profile.description));
  for (const auto& [variable, value] : profile.settings()) {
    const bool quoted = !kOnWindows && value.find_first_of(" !#$&()*;<>?[\\]^`{|}~") != std::string::npos;
    out.print("  {}={}{}{}\n", variable, quoted ? "'" : "", value, quoted ? "'" : "");
  }
  for (const Profile::UnmetRequest& request : profile.unmet) {
    out.print("  NO  {} {} (line {}{}): {}\n", printable(request.kind), printable(request.name), request.line,
              request.strict ? ", Strict" : "", printable(request.reason));
  }
}

void write_profile(JsonWriter& json, const Profile& profile) {
  json.member("id", profile.id);
  json.member("name", profile.name);
  json.member("description", profile.description);
  json.member("detail", profile.light ? "light" : "verbose");
  json.member("mode", profile.ring ? "ring" : "stream");
  json.member("buffer_bytes", profile.buffer_bytes);
  json.values("flags", profile.flags);
  json.values("stacks", profile.stacks);
  json.array("providers", [&] {
    for (const Profile::Provider& provider : profile.providers) {
      json.object([&] {
        json.member("name", provider.name);
        json.member("level", provider.level);
        json.member("keywords",
                    provider.keywords ? std::optional(fmt::format("{:#x}", *provider.keywords)) : std::nullopt);
        json.member("stacks", provider.stacks);
      });
    }
  });
  write_counters(json, "counted", profile.counted, false);
  write_counters(json, "sampled", profile.sampled, true);
  json.object("settings", [&] {
    for (const auto& [variable, value] : profile.settings()) json.member(variable, value);
  });
  json.array("unavailable", [&] {
    for (const Profile::UnmetRequest& request : profile.unmet) {
      json.object([&] {
        json.member("kind", request.kind);
        json.member("name", request.name);
        json.member("reason", request.reason);
        json.member("line", request.line);
        json.member("strict", request.strict);
      });
    }
  });
}

}  // namespace tacho
