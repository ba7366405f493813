#include "collectors/etw/leftovers.hpp"

#include "platform/mapping.hpp"

namespace tacho::etw {
namespace {

constexpr std::string_view kPrefix = "Tacho";

// Removes the owner from `name`, which leaves the intervals. Returns nothing if the session is not Tacho's.
std::optional<ProcessIdentity> take_owner(std::string_view& name) {
  ProcessIdentity owner;
  std::uint64_t recording = 0;
  if (take_until(name, "-") == kPrefix && parse_number(take_until(name, "-"), owner.pid) &&
      parse_number(take_until(name, "-"), owner.born, 16) && parse_number(take_until(name, "-"), recording, 16))
    return owner;
  return std::nullopt;
}

}  // namespace

SessionName session_name(const ProcessIdentity& owner, std::uint64_t recording,
                         std::span<const ProfiledCounter> counters) {
  SessionName name = SessionName::of(kPrefix, '-', owner.pid, '-', Hex{owner.born}, '-', Hex{recording});
  for (const ProfiledCounter& counter : counters)
    name.append('-', Hex{counter.source}, '.', Hex{counter.interval}, '.', Hex{counter.interval_before});
  return name;
}

void restore_intervals(Api& api, std::string_view session) {
  if (!take_owner(session)) return;
  while (!session.empty()) {
    std::string_view numbers = take_until(session, "-");
    std::uint32_t source = 0;
    std::uint32_t ours = 0;
    std::uint32_t before = 0;
    std::uint32_t now = 0;
    if (parse_number(take_until(numbers, "."), source, 16) && parse_number(take_until(numbers, "."), ours, 16) &&
        parse_number(numbers, before, 16) && api.get_interval(source, now) == kSuccess && now == ours && now != before)
      api.set_interval(source, before);
  }
}

std::size_t dead_sessions(Api& api, bool remove) {
  const auto sessions = Mapped<SessionList>::make();
  if (!sessions || !api.is_real()) return 0;
  std::size_t dead = 0;
  for (const ListedSession& session : std::span(*sessions).first(api.list_sessions(*sessions))) {
    std::string_view rest = session.name;
    const std::optional<ProcessIdentity> owner = take_owner(rest);
    if (!owner || api.may_be_alive(*owner)) continue;
    if (remove) restore_intervals(api, session.name);
    if (Losses losses; !remove || api.control(session.name, Api::Control::stop, losses) == kSuccess) ++dead;
  }
  return dead;
}

}  // namespace tacho::etw
