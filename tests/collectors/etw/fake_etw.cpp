#include "tests/collectors/etw/fake_etw.hpp"

#include <stdexcept>
#include <thread>

#include "collectors/etw/flags.hpp"

namespace tacho::test {
namespace {

constexpr etw::Status kInvalidParameter = 87;
constexpr etw::Status kAlreadyExists = 183;
constexpr std::size_t kMostSystemLoggers = 6;  // two of the eight are reserved

Bytes copied(const std::string& bytes, std::span<std::uint8_t> room) {
  std::ranges::copy(bytes, room.begin());
  return room.first(bytes.size());
}

}  // namespace

FakeEtw::~FakeEtw() {
  for (auto& [name, each] : sessions) end_consumer(each);
  for (etw::Consumer* consumer : lingering_) consumer->end();
}

etw::Status FakeEtw::call(const std::string& name) {
  if (!real) throw std::logic_error(name + " would end a process under Wine");
  ++calls[name];
  return failures.contains(name) ? failures[name] : etw::kSuccess;
}

FakeEtw::Session& FakeEtw::session() {
  for (auto& [name, each] : sessions) {
    if (name.starts_with("Tacho-" + std::to_string(identity.pid) + "-")) return each;
  }
  throw std::logic_error("the process has no session");
}

FakeEtw::Session& FakeEtw::session_at(etw::Handle handle) {
  for (auto& [name, each] : sessions) {
    if (each.handle == handle) return each;
  }
  throw std::logic_error("no session has this handle");
}

void FakeEtw::log(const Logged& event) {
  advance_to(etw::nanos_of(event.header.ticks, kTicksPerSecond));
  buffers_[event.header.cpu].push_back(event);
}

void FakeEtw::hand_over_to(etw::Consumer* consumer) {
  if (!delivers || consumer == nullptr) return;
  for (const auto& [cpu, events] : std::exchange(buffers_, {})) {
    for (const Logged& event : events) consumer->deliver(event.view());
  }
}

// On a real machine the sleeper's own switches are in the session.
void FakeEtw::pause(Nanos duration) {
  std::this_thread::sleep_for(real_pause);
  now_ += duration;
  for (const auto& [name, each] : sessions) {
    if (each.consumer != nullptr && each.groups.has(etw::kSwitchGroup)) log(context_switch(now_, 7, 0, kStranger));
  }
}

std::optional<std::uint32_t> FakeEtw::process_of(std::uint32_t tid) {
  return threads.contains(tid) ? std::optional(threads[tid]) : std::nullopt;
}

std::size_t FakeEtw::list_sessions(std::span<etw::ListedSession> into) {
  if (call("list_sessions") != etw::kSuccess) return 0;
  std::size_t count = 0;
  for (const auto& [name, each] : sessions) into[count++] = {etw::SessionName::of(name), each.handle};
  return count;
}

etw::Status FakeEtw::start(const etw::SessionName& name, const etw::SessionShape& shape, etw::Handle& session) {
  if (const etw::Status status = call(shape.kernel_flags != 0 ? "start kernel" : "start")) return status;
  if (sessions.contains(name.c_str())) return kAlreadyExists;
  const auto loggers = std::ranges::count_if(sessions, [](auto& each) { return each.second.shape.kernel_flags != 0; });
  if (shape.kernel_flags != 0 && static_cast<std::size_t>(loggers) >= kMostSystemLoggers)
    return etw::kNoSystemResources;
  sessions[name.c_str()] = {.handle = session = ++handles_, .shape = shape, .groups = {{shape.kernel_flags}}};
  return etw::kSuccess;
}

void FakeEtw::end_consumer(Session& session) {
  etw::Consumer* consumer = std::exchange(session.consumer, nullptr);
  if (consumer != nullptr && delivers) consumer->end();
  if (consumer != nullptr && !delivers) lingering_.push_back(consumer);
}

void FakeEtw::stop_from_outside() {
  const etw::Handle handle = session().handle;
  hand_over();
  end_consumer(session());
  std::erase_if(sessions, [&](const auto& each) { return each.second.handle == handle; });
}

etw::Status FakeEtw::control(const etw::SessionName& name, Control control, etw::Losses& lost) {
  if (in_dll_main && control != Control::query) throw std::logic_error("this can deadlock in DllMain");
  if (const etw::Status status = call(control == Control::flush  ? "flush"
                                      : control == Control::stop ? "stop"
                                                                 : "query"))
    return status;
  const auto found = sessions.find(name.c_str());
  if (found == sessions.end()) return etw::kNoSuchSession;
  lost = losses;
  if (control != Control::query) hand_over_to(found->second.consumer);
  if (control != Control::stop) return etw::kSuccess;
  end_consumer(found->second);
  sessions.erase(found);
  return etw::kSuccess;
}

etw::Status FakeEtw::get_groups(etw::Handle session, etw::Groups& groups) {
  groups = session_at(session).groups;
  return call("get_groups");
}

etw::Status FakeEtw::set_groups(etw::Handle session, const etw::Groups& groups) {
  if (const etw::Status status = call("set_groups")) return status;
  if (session_at(session).shape.kernel_flags == 0) return kInvalidParameter;
  if (!may_profile && (groups.has(etw::kProfileGroup) || groups.has(etw::kCounterProfileGroup)))
    return etw::kPrivilegeNotHeld;
  session_at(session).groups = groups;
  return etw::kSuccess;
}

etw::Status FakeEtw::set_stacks(etw::Handle session, std::span<const etw::ClassicEvent> events) {
  if (const etw::Status status = call("set_stacks")) return status;
  session_at(session).stacks.assign(events.begin(), events.end());
  return etw::kSuccess;
}

Bytes FakeEtw::profile_sources(std::span<std::uint8_t> room) {
  if (call("profile_sources") != etw::kSuccess) return {};
  Payload list;
  for (const auto& [id, source] : sources) {
    const std::size_t next = id == sources.rbegin()->first ? 0 : 24 + 2 * source.name.size() + 2;
    list.u32(next).u32(id).u32(4096).u32(0x7fffffff).u64(0).wide(source.name);
  }
  return copied(list.bytes, room);
}

etw::Status FakeEtw::get_interval(std::uint32_t source, std::uint32_t& interval) {
  interval = sources.at(source).interval;
  return call("get_interval");
}

etw::Status FakeEtw::set_interval(std::uint32_t source, std::uint32_t interval) {
  if (const etw::Status status = call("set_interval")) return status;
  if (!may_profile) return etw::kPrivilegeNotHeld;
  sources.at(source).interval = interval;
  return etw::kSuccess;
}

etw::Status FakeEtw::set_sampled_sources(std::span<const std::uint32_t> ids) {
  if (const etw::Status status = call("set_sampled_sources")) return status;
  if (ids.size() > hardware_counters) return kInvalidParameter;
  sampled_sources.assign(ids.begin(), ids.end());
  return etw::kSuccess;
}

Bytes FakeEtw::installed_providers(std::span<std::uint8_t> room) {
  if (loader_is_held) throw std::logic_error("this would wait for the loader");
  if (call("installed_providers") != etw::kSuccess) return {};
  Payload list;
  Payload names;
  list.u32(installed.size()).u32(0);
  for (const auto& [name, guid] : installed) {
    list.guid(guid).u32(0).u32(8 + 24 * installed.size() + names.bytes.size());
    names.wide(name);
  }
  return copied(list.bytes + names.bytes, room);
}

Bytes FakeEtw::running_providers(std::span<std::uint8_t> room) {
  Payload list;
  for (const etw::Guid& guid : running) list.guid(guid);
  return call("running_providers") == etw::kSuccess ? copied(list.bytes, room) : Bytes();
}

etw::Status FakeEtw::enable(etw::Handle session, const etw::ProviderSettings& provider) {
  if (const etw::Status status = call(provider.guid.text().c_str())) return status;
  session_at(session).providers[provider.guid.text().c_str()] = provider;
  return etw::kSuccess;
}

void FakeEtw::disable(etw::Handle session, const etw::Guid& provider) {
  session_at(session).providers.erase(provider.text().c_str());
}

etw::Status FakeEtw::consume(const etw::SessionName& name, etw::Consumer& consumer) {
  if (const etw::Status status = call("consume")) return status;
  sessions.at(name.c_str()).consumer = &consumer;
  consumer.tid = kConsumer;
  threads[kConsumer] = identity.pid;
  if (!loader_is_held) consumer.begin();
  return etw::kSuccess;
}

void FakeEtw::close(etw::Consumer& /*consumer*/) { call("close"); }

Bytes FakeEtw::describe(const etw::EtwEvent& event, std::span<std::uint8_t> room) {
  call("describe");
  return copied(static_cast<const Logged*>(event.native)->info, room);
}

}  // namespace tacho::test
