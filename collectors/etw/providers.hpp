// Enables the providers of the etw: items. It is large: make it part of a Mapped.
#pragma once

#include "collectors/common/findings.hpp"
#include "collectors/etw/installed_providers.hpp"
#include "collectors/selection/provider_selection.hpp"

namespace tacho::etw {

class Providers {
 public:
  Providers(Api& api, Findings& findings, const ProviderSelection& selection)
      : api_(api), findings_(findings), selection_(selection) {}

  // Both give each item its source. Where `installed` is null, for want of the list, call it again with that.
  void enable(Handle session, std::optional<std::uint32_t> only_pid, const InstalledProviders* installed);
  void refuse(std::string_view reason);

  void disable(Handle session);
  // One that was unknown at the start is recorded after all.
  void heard_from(const Guid& provider);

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
