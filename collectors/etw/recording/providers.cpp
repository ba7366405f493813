#include "collectors/etw/recording/providers.hpp"

#include <algorithm>

#include "collectors/etw/reasons.hpp"
#include "platform/mapping.hpp"

namespace tacho::etw {

void Providers::find_installed(const InstalledProviders& installed) {
  const std::span<const ProviderSelection::Provider> items = selection_.all();
  for (std::size_t next = 0; const std::optional<InstalledProvider> provider = installed.at(next); ++next) {
    for (std::size_t index = 0; index < items.size(); ++index) {
      Entry& entry = entries_[index];
      entry.known |= entry.guid == provider->guid;
      if (entry.known || !equal_ignoring_case(provider->name, selection_.name_of(items[index]))) continue;
      if (entry.enabled)
        findings_.add("note", Message::of(provider->name, " was enabled late: Windows was slow to list providers."));
      entry = {provider->guid, true};
    }
  }
}

void Providers::find_running() {
  const Mapping room = Mapping::anonymous(1 << 20);
  for (ByteReader running(api_.running_providers(room.bytes())); running.left() >= sizeof(Guid);) {
    const auto guid = running.fixed<Guid>();
    for (Entry& entry : std::span(entries_).first(selection_.all().size())) entry.known |= entry.guid == guid;
  }
}

// Merges the items with this GUID, whether given by name or by GUID: enabling a provider again replaces its settings.
ProviderSettings Providers::settings_of(const Guid& guid, std::optional<std::uint32_t> only_pid) const {
  const std::span<const ProviderSelection::Provider> items = selection_.all();
  ProviderSettings settings{.guid = guid, .only_pid = only_pid};
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (entries_[index].guid != guid) continue;
    settings.level = std::max(settings.level, items[index].level);
    settings.keywords |= items[index].keywords;
    settings.stacks |= items[index].stacks;
  }
  return settings;
}

void Providers::report(std::size_t index, std::string_view reason) {
  findings_.source(Message::of("etw:", selection_.name_of(selection_.all()[index])), reason);
}

void Providers::enable(Handle session, std::optional<std::uint32_t> only_pid, const InstalledProviders* installed) {
  const std::span<const ProviderSelection::Provider> items = selection_.all();
  // A name that no installed provider has may be that of a TraceLogging provider, which installs nothing.
  for (std::size_t index = 0; index < items.size(); ++index) {
    const std::string_view name = selection_.name_of(items[index]);
    entries_[index].guid = Guid::parse(name).value_or(Guid::of_name(name.substr(name.starts_with('*') ? 1 : 0)));
  }
  if (installed != nullptr) find_installed(*installed);
  find_running();

  const std::string_view why_unknown = installed != nullptr
                                           ? "no such provider is installed or running, and none has logged since"
                                           : "Windows has not listed the installed providers, and it has not logged";
  for (std::size_t index = 0; index < items.size(); ++index) {
    Entry& entry = entries_[index];
    const Status status = entry.enabled ? kSuccess : api_.enable(session, settings_of(entry.guid, only_pid));
    entry.enabled = status == kSuccess;
    report(index, entry.enabled && !entry.known ? Message::of(why_unknown) : explain(ApiCall::enable_provider, status));
  }
}

void Providers::refuse(std::string_view reason) {
  for (std::size_t index = 0; index < selection_.all().size(); ++index) report(index, reason);
}

void Providers::disable(Handle session) {
  for (Entry& entry : entries_) {
    if (std::exchange(entry.enabled, false)) api_.disable(session, entry.guid);
  }
}

void Providers::note_event_from(const Guid& provider) {
  for (std::size_t index = 0; index < selection_.all().size(); ++index) {
    if (entries_[index].guid == provider && !std::exchange(entries_[index].known, true)) report(index, "");
  }
}

}  // namespace tacho::etw
