// Enables the providers of the etw: items. It must live in a Mapped.
#pragma once

#include "collectors/common/findings.hpp"
#include "collectors/etw/installed_providers.hpp"
#include "collectors/selection/provider_selection.hpp"

namespace tacho::etw {

class Providers {
 public:
  Providers(Api& api, Findings& findings, const ProviderSelection& selection)
      : api_(api), findings_(findings), selection_(selection) {}

  // Both report each item's source. If the list of installed providers is not ready, pass null and call again later.
  void enable(Handle session, std::optional<std::uint32_t> only_pid, const InstalledProviders* installed);
  void refuse(std::string_view reason);

  void disable(Handle session);
  // An event shows that this provider exists, so it is reported as recorded even if it was unknown at the start.
  void note_event_from(const Guid& provider);

 private:
  struct Entry {
    Guid guid;
    bool known = false;
    bool enabled = false;
  };

  void find_installed(const InstalledProviders& installed);
  void find_running();
  [[nodiscard]] ProviderSettings settings_of(const Guid& guid, std::optional<std::uint32_t> only_pid) const;
  void report(std::size_t index, std::string_view reason);

  Api& api_;
  Findings& findings_;
  const ProviderSelection& selection_;
  std::array<Entry, ProviderSelection::kMost> entries_;  // as in the selection
};

}  // namespace tacho::etw
