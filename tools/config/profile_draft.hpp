// What the parts of a profile's translation share.
#pragma once

#include "collectors/selection/selection.hpp"
#include "tools/config/profile.hpp"

namespace tacho {

struct ProfileDraft {
  // The source cannot be had, which stops a recording if it or the profile is Strict.
  void refuse(const WprPart& part, std::string_view name, std::string_view reason, bool strict, bool has_item = false);
  // A detail is not honoured, which never stops one.
  void remark(const WprPart& part, std::string_view name, std::string_view reason);
  // For a part that means nothing where it is, or nothing to Tacho.
  void ignore(const WprPart& part, const WprPart& owner);
  // Names a base or a definition that the file lacks.
  void check_defined(const WprPart& part);
  void add_item(const std::string& item);

  Machine& machine;
  bool all_strict = false;
  Profile profile = {};
  Selection selection = {};  // tells when a limit is reached
};

bool is_strict(const WprPart& part);

void translate_system_providers(const std::vector<const WprPart*>& providers, ProfileDraft& draft);
void translate_event_provider(const WprPart& provider, ProfileDraft& draft);
void translate_hardware_counter(const WprPart& counters, ProfileDraft& draft);
void translate_sizes(const std::vector<const WprPart*>& collectors, ProfileDraft& draft);

}  // namespace tacho
