#include "tools/config/profile_draft.hpp"

#include <algorithm>

#include "tools/config/wpr_schema.hpp"

namespace tacho {
namespace {

struct Unsupported {
  std::string_view kinds;  // a pattern
  std::string_view reason;
};

constexpr Unsupported kUnsupported[] = {
    {"CaptureState*", "Tacho does not ask providers for their state"},
    {"EventFilters", "Tacho keeps all of a provider's events of the level and keywords"},
    {"*Filters", "Tacho has no such filter"},
    {"PoolTags", "POOL is not filtered by tag"},
    {"LastBranch", "Tacho records no branch history"},
    {"ProcessorTrace", "Tacho records no processor trace"},
    {"HeapEvent*", "Tacho does not trace Windows' heaps; use TRACE_ALLOC"},
    {"Hypervisor*", "Tacho does not trace the hypervisor"},
    {"*", "Tacho knows no such element there"},
};

}  // namespace

bool is_strict(const WprPart& part) { return wpr_true(part.attribute("Strict")); }

void ProfileDraft::refuse(const WprPart& part, std::string_view name, std::string_view reason, bool strict,
                          bool has_item) {
  if (reason.empty()) return;
  remark(part, name, reason);
  for (Profile::UnmetRequest& request : profile.unmet) {
    if (request.kind != part.kind || request.name != name) continue;
    request.strict |= strict || all_strict;
    request.has_item |= has_item;
  }
}

void ProfileDraft::remark(const WprPart& part, std::string_view name, std::string_view reason) {
  const auto same = [&](const Profile::UnmetRequest& earlier) {
    return earlier.name == name && earlier.kind == part.kind;
  };
  if (std::ranges::any_of(profile.unmet, same)) return;
  profile.unmet.push_back({part.kind, std::string(name), std::string(reason), part.line});
}

void ProfileDraft::ignore(const WprPart& part, const WprPart& owner) {
  const Unsupported* found =
      std::ranges::find_if(kUnsupported, [&](const Unsupported& one) { return matches(one.kinds, part.kind); });
  remark(part, part.key.empty() ? "of " + owner.key : part.key, found->reason);
}

void ProfileDraft::check_defined(const WprPart& part) {
  if (part.undefined.empty()) return;
  refuse(part, part.undefined, "the file does not define it, and Tacho has none of WPR's built-in definitions", false);
}

void ProfileDraft::add_item(const std::string& item) {
  if (std::ranges::find(profile.items, item) == profile.items.end()) profile.items.push_back(item);
}

}  // namespace tacho
