// Stands for Windows: sessions, their buffers and the machine's settings, with a clock that moves only when told.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/collectors/etw/records.hpp"

namespace tacho::test {

class FakeEtw final : public etw::Api {
 public:
  struct Session {
    etw::Handle handle = 0;
    etw::SessionShape shape = {};
    etw::Groups groups = {};
    std::vector<etw::ClassicEvent> stacks = {};
    std::map<std::string, etw::ProviderSettings> providers = {};  // by GUID
    etw::Consumer* consumer = nullptr;
  };
  struct Source {
    std::string name;
    std::uint32_t interval = 65536;
  };

  FakeEtw() = default;
  FakeEtw(const FakeEtw&) = delete;
  FakeEtw& operator=(const FakeEtw&) = delete;
  ~FakeEtw();

  // The event waits in its CPU's buffer. The clock moves on to its time.
  void log(const Logged& event);
  void advance_to(Nanos time) { now_ = std::max(now_, time); }
  // Hands over the buffers, the last CPU's first.
  void hand_over() { hand_over_to(session().consumer); }
  // The process's own session.
  Session& session();
  void stop_from_outside();

  bool is_real() override { return real; }
  bool under_loader_lock() override { return in_dll_main; }
  Nanos now() override { return now_; }
  std::int64_t ticks_per_second() override { return kTicksPerSecond; }
  void pause(Nanos duration) override;
  std::uint32_t cpus() override { return 8; }
  etw::ProcessIdentity self() override { return identity; }
  bool may_be_alive(const etw::ProcessIdentity& process) override {
    return alive.contains({process.pid, process.born});
  }
  std::optional<std::uint32_t> process_of(std::uint32_t tid) override;
  std::size_t list_sessions(std::span<etw::ListedSession> into) override;
  etw::Status start(const etw::SessionName& name, const etw::SessionShape& shape, etw::Handle& session) override;
  etw::Status control(const etw::SessionName& name, Control control, etw::Losses& lost) override;
  etw::Status get_groups(etw::Handle session, etw::Groups& groups) override;
  etw::Status set_groups(etw::Handle session, const etw::Groups& groups) override;
  etw::Status set_stacks(etw::Handle session, std::span<const etw::ClassicEvent> events) override;
  Bytes profile_sources(std::span<std::uint8_t> room) override;
  etw::Status get_interval(std::uint32_t source, std::uint32_t& interval) override;
  etw::Status set_interval(std::uint32_t source, std::uint32_t interval) override;
  etw::Status set_sampled_sources(std::span<const std::uint32_t> ids) override;
  Bytes installed_providers(std::span<std::uint8_t> room) override;
  Bytes running_providers(std::span<std::uint8_t> room) override;
  etw::Status enable(etw::Handle session, const etw::ProviderSettings& provider) override;
  void disable(etw::Handle session, const etw::Guid& provider) override;
  etw::Status consume(const etw::SessionName& name, etw::Consumer& consumer) override;
  void close(etw::Consumer& consumer) override;
  Bytes describe(const etw::EtwEvent& event, std::span<std::uint8_t> room) override;

  // The machine.
  bool real = true;
  bool in_dll_main = false;
  bool may_profile = true;
  bool delivers = true;
  bool loader_is_held = false;  // by another thread: the test then calls the consumer's begin() itself
  std::chrono::milliseconds real_pause{};
  std::size_t hardware_counters = 4;
  etw::ProcessIdentity identity = {kPid, 0xb0};
  std::set<std::pair<std::uint32_t, std::uint64_t>> alive = {{kPid, 0xb0}};
  std::map<std::uint32_t, std::uint32_t> threads = {{kMain, kPid}, {kWorker, kPid}, {kStranger, kOtherPid}};
  std::map<std::string, Session> sessions;
  std::map<std::uint32_t, Source> sources = {{0, {"Timer", 10000}}, {2, {"TotalIssues"}},
                                             {10, {"CacheMisses"}}, {11, {"BranchMispredictions"}},
                                             {19, {"TotalCycles"}}, {40, {"MyOwnSource"}}};
  std::vector<std::uint32_t> sampled_sources;
  std::map<std::string, etw::Guid> installed;
  std::vector<etw::Guid> running;
  etw::Losses losses;

  // By the name of a function here, "start kernel", or a provider's GUID.
  std::map<std::string, etw::Status> failures;
  std::map<std::string, int> calls;

 private:
  etw::Status call(const std::string& name);
  Session& session_at(etw::Handle handle);
  void hand_over_to(etw::Consumer* consumer);
  void end_consumer(Session& session);

  Nanos now_ = kStart;
  etw::Handle handles_ = 100;
  std::map<std::uint16_t, std::vector<Logged>, std::greater<>> buffers_;
  std::vector<etw::Consumer*> lingering_;
};

}  // namespace tacho::test
