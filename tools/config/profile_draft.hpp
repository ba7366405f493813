// A Profile while it is being translated, and the steps that fill it in.
#pragma once

#include "collectors/selection/selection.hpp"
#include "tools/config/machine.hpp"
#include "tools/config/profile.hpp"
#include "tools/config/wpr_file.hpp"

namespace tacho {

struct ProfileDraft {
  // Notes that a source is unavailable. That stops a recording if the source or the profile is marked Strict.
  void refuse(const WprPart& part, std::string_view name, std::string_view reason, bool strict, bool has_item = false);
  // Notes a detail that Tacho does not honour. That never stops a recording.
  void remark(const WprPart& part, std::string_view name, std::string_view reason);
  // Notes an element that is misplaced, or that Tacho does not support.
  void ignore(const WprPart& part, const WprPart& owner);
  // Notes it if the element refers to a base or a definition that the file lacks.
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
