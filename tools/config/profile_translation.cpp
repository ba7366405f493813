#include "tools/config/profile_translation.hpp"

#include <map>

#include "tools/config/profile_draft.hpp"
#include "tools/config/wpr_schema.hpp"

namespace tacho {

Profile translate_profile(const WprPart& profile, Machine& machine) {
  const auto draft = std::make_unique<ProfileDraft>(ProfileDraft{machine, is_strict(profile)});
  Profile& result = draft->profile;
  result.id = profile.key;
  result.name = profile.attribute("Name");
  result.description = profile.attribute("Description");
  result.light = equal_ignoring_case(profile.attribute("DetailLevel"), "Light");
  result.ring = equal_ignoring_case(profile.attribute("LoggingMode"), "Memory");
  draft->check_defined(profile);

  std::vector<const WprPart*> collectors;
  std::map<std::string, std::vector<const WprPart*>> sources = {
      {"SystemProvider", {}}, {"HardwareCounter", {}}, {"EventProvider", {}}};
  for (const WprPart& collector : profile.parts) {
    if (collector.kind != "SystemCollector" && collector.kind != "EventCollector") {
      draft->ignore(collector, profile);
      continue;
    }
    draft->check_defined(collector);
    collectors.push_back(&collector);
    for (const WprPart& part : collector.parts) {
      if (sources.contains(part.kind)) {
        draft->check_defined(part);
        sources[part.kind].push_back(&part);
      } else if (!is_wpr_amount(part.kind)) {
        draft->ignore(part, collector);
      }
    }
  }
  translate_sizes(collectors, *draft);
  translate_system_providers(sources["SystemProvider"], *draft);
  for (const WprPart* counters : sources["HardwareCounter"]) translate_hardware_counter(*counters, *draft);
  for (const WprPart* provider : sources["EventProvider"]) translate_event_provider(*provider, *draft);
  return std::move(result);
}

}  // namespace tacho
