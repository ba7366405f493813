#include <thread>

#include "collectors/etw/flags.hpp"
#include "collectors/etw/leftovers.hpp"
#include "collectors/etw/probe.hpp"
#include "tests/collectors/etw/bed.hpp"

namespace tacho::test {
namespace {

constexpr const char* kMixed = "Latency+stack:CSWITCH+sample:cycles+etw:*A+system";
constexpr std::array kMixedSources = {"CSWITCH",       "PROFILE", "DISK_IO", "stack:CSWITCH",
                                      "sample:cycles", "etw:*A",  "system"};

TEST_CASE("every flag has a row for Windows") {
  for (std::size_t index = 0; index < kFlagCount; ++index)
    CHECK(etw::kWindowsFlags[index].name == kernel_flags()[index].name);
}

TEST_CASE("the session has a name of its own and the flags that were asked for") {
  Bed bed;
  bed.start("Latency+MEMINFO+TIMER+REFSET+stack:DISK_IO+CPU_CONFIG");
  CHECK(bed.etw.sessions.begin()->first == "Tacho-100-b0-abc");
  const FakeEtw::Session& session = bed.etw.session();
  CHECK(session.groups.masks == std::array<std::uint32_t, 8>{0x11002977, 0x80000, 0x20000});
  CHECK(session.shape.buffer_kib * session.shape.most_buffers <= 40 << 10);
  REQUIRE(session.stacks.size() == 2);
  CHECK((session.stacks[0].event_class.text().view() == kPerfInfoClass && session.stacks[0].opcode == 46));
  CHECK((session.stacks[1].event_class.text().view() == kPageFaultClass && session.stacks[1].opcode == 32));
  CHECK(bed.reason("TIMER").empty());
  CHECK(contains(bed.reason("REFSET"), "empties working sets"));
  CHECK(contains(bed.reason("stack:DISK_IO"), "no stack"));
  CHECK(contains(bed.notes(), "8 CPUs"));
  bed.finish();
  CHECK(bed.etw.sessions.empty());
  CHECK(bed.etw.calls["close"] == 1);
  CHECK(bed.etw.calls["set_interval"] == 0);
}

TEST_CASE("all flags can be asked for at once, with stacks") {
  std::string list;
  for (const KernelFlag& flag : kernel_flags()) list += "stack:" + std::string(flag.name) + "+";
  Bed bed;
  bed.start(list);
  for (const etw::WindowsFlag& flag : etw::kWindowsFlags)
    CHECK(bed.reason(std::string(flag.name)).empty() == flag.has_source());
}

TEST_CASE("where there is no session, all its sources have one reason and scopes go on") {
  const auto [failing, status, words] = GENERATE(table<std::string, etw::Status, std::string>({
      {"start", etw::kAccessDenied, "runs as administrator"},
      {"start", etw::kNoSystemResources, "logman query -ets"},
      {"start", 31, "could not be started (Windows error 31)"},
      {"consume", etw::kAccessDenied, "could not be read (Windows error 5)"},
      {"", 0, "Wine"},
  }));
  Bed bed;
  bed.etw.real = !failing.empty();
  bed.etw.failures[failing] = status;
  if (failing == "start") bed.etw.failures["start kernel"] = status;
  bed.start(kMixed);
  CHECK(contains(bed.reason("CSWITCH"), words));
  for (const char* source : kMixedSources) CHECK(bed.reason(source) == bed.reason("CSWITCH"));
  CHECK(bed.etw.sessions.empty());
  CHECK(bed.etw.calls["set_interval"] == 0);

  bed.scope(kMain, ms(1), ms(2), "work");
  bed.run_until(ms(3000));
  bed.collector->collect(true);
  check_members(named(bed.report()["scopes"], "work"), R"({"count": 1, "running_ns": null})");
}

TEST_CASE("providers record where the kernel's session is refused") {
  Bed bed;
  bed.etw.running = {etw::Guid::of_name("A")};
  bed.etw.failures["start kernel"] = etw::kAccessDenied;
  bed.start(kMixed);
  CHECK(contains(bed.reason("CSWITCH"), "administrator"));
  CHECK(bed.reason("sample:cycles") == bed.reason("CSWITCH"));
  CHECK(bed.reason("etw:*A").empty());
  bed.log({trace_logging(ms(1), "A", "B", {}, {})});
  CHECK(bed.dumped("kernel").size() == 1);
  CHECK(bed.written("switches_known") == 0);
}

TEST_CASE("without the right to profile, the rest records") {
  Bed bed;
  bed.etw.may_profile = false;
  bed.start(kMixed);
  CHECK(contains(bed.reason("PROFILE"), "SeSystemProfilePrivilege"));
  CHECK(bed.reason("sample:cycles") == bed.reason("PROFILE"));
  for (const char* source : {"CSWITCH", "DISK_IO", "DPC", "stack:CSWITCH"}) CHECK(bed.reason(source).empty());
}

TEST_CASE("whichever call fails, the machine is left as it was found") {
  const std::string failing =
      GENERATE("list_sessions", "set_groups", "get_groups", "set_stacks", "profile_sources", "get_interval",
               "set_interval", "set_sampled_sources", "installed_providers", "running_providers", "flush", "query");
  INFO(failing);
  Bed bed;
  bed.etw.failures[failing] = 31;
  bed.start(kMixed);
  for (const char* source : kMixedSources) CHECK(bed.reason(source) != "absent");
  CHECK(bed.reason("CSWITCH").empty() == (failing != "set_groups"));
  CHECK(bed.reason("stack:CSWITCH").empty() == (failing != "set_groups" && failing != "set_stacks"));
  CHECK(bed.reason("sample:cycles").empty() == (bed.etw.session().groups.has(etw::kCounterProfileGroup)));
  bed.log({timer_sample(ms(1), kMain, 0x11)});
  bed.collector->collect(true);
  bed.finish();
  CHECK(bed.stacks("sample") == std::vector<std::vector<std::uint64_t>>{{0x11}});
  CHECK(bed.etw.now() < ms(2500));
  CHECK(bed.etw.sessions.empty());
  CHECK(bed.etw.sources[19].interval == 65536);
}

TEST_CASE("counters are sampled as far as the machine has them, and their intervals are put back") {
  Bed bed;
  bed.etw.hardware_counters = 3;
  bed.etw.sources[0].interval = 1221;
  bed.start(
      "sample:InstructionRetired@200000+sample:split-lock+sample:cycles:k+sample:cache-misses@5000+"
      "sample:cpu/event=0xf4,name=myownsource/@9000+sample:branch-misses@7000+sample:Timer");
  CHECK(bed.etw.sampled_sources == std::vector<std::uint32_t>{2, 10, 40});
  CHECK(bed.etw.sources[2].interval == 200000);
  for (const char* name : {"instructions", "cache-misses", "myownsource", "cpu-clock"})
    CHECK(bed.reason(std::string("sample:") + name).empty());
  CHECK(contains(bed.reason("sample:split-lock"), "no such profile source"));
  CHECK(contains(bed.reason("sample:cycles:k"), "alike"));
  CHECK(contains(bed.reason("sample:branch-misses"), "would not sample"));

  bed.etw.sources[10].interval = 123456;  // another program's doing
  bed.log({timer_sample(ms(1), kMain, 0x11)});
  CHECK(bed.dumped("sample").at(0)["period"] == 122100);
  for (const auto& [id, source] : bed.etw.sources)
    CHECK(source.interval == (id == 0 ? 1221 : id == 10 ? 123456 : 65536));
}

TEST_CASE("another session's counters are left alone") {
  Bed bed;
  bed.etw.sessions["NT Kernel Logger"] = {.handle = 1, .shape = {1}, .groups = {{1, 0x400}}};
  bed.start("sample:cycles+PROFILE");
  CHECK(contains(bed.reason("sample:cycles"), "'NT Kernel Logger' has the machine's counters"));
  CHECK(bed.reason("PROFILE").empty());
  CHECK(bed.etw.calls["set_interval"] + bed.etw.calls["set_sampled_sources"] == 0);
}

TEST_CASE("a program that is killed and restarted piles up no sessions, and stops no live one") {
  Bed bed;
  FakeEtw& etw = bed.etw;
  etw.alive.insert({900, 0x77});
  const Strings others = {"NT Kernel Logger", "Tacho-900-77-1", "Tacho-notes", "Tachometer-5-5-5"};
  for (const std::string& name : others) etw.sessions[name] = {.handle = etw.sessions.size(), .shape = {1}};

  // Every other life has the same pid again.
  for (std::uint32_t life = 1; life <= 20; ++life) {
    etw.identity = {1000 + life % 2, life};
    etw.alive.insert({etw.identity.pid, life});
    bed.start("sample:cycles@" + std::to_string(100000 + life), life);
    CHECK(bed.reason("sample:cycles").empty());
    CHECK(etw.sessions.size() == others.size() + 1);

    // The kill: nothing that the collector does from here on has any effect.
    const auto failures = std::exchange(etw.failures, {{"stop", 31}, {"set_interval", 31}});
    bed.collector = {};
    etw.failures = failures;
    CHECK(etw::dead_sessions(etw, false) == 0);
    etw.alive.erase({etw.identity.pid, life});
    CHECK(etw.sources[19].interval == 100000 + life);
  }
  CHECK(etw::dead_sessions(etw, false) == 1);
  CHECK(etw::dead_sessions(etw, true) == 1);
  CHECK(etw.sources[19].interval == 65536);
  CHECK(etw.sessions.size() == others.size());
  for (const std::string& name : others) CHECK(etw.sessions.contains(name));
}

TEST_CASE("inside DllMain a session is neither started, flushed nor stopped") {
  Bed bed;
  bed.etw.in_dll_main = true;
  bed.start(kMixed);
  bed.collector->collect(true);
  CHECK(bed.etw.calls.empty());
  CHECK(contains(bed.reason("CSWITCH"), "DllMain"));

  bed.etw.in_dll_main = false;
  bed.run_until(ms(10));
  CHECK(bed.reason("CSWITCH").empty());

  bed.etw.in_dll_main = true;
  bed.collector->collect(true);
  bed.finish();
  CHECK(bed.etw.now() == ms(11));
  CHECK(bed.etw.session().groups == etw::Groups{});
  CHECK(bed.etw.session().providers.empty());
  CHECK(bed.etw.sources[19].interval == 65536);
}

TEST_CASE("a recording that never leaves DllMain says so of each source") {
  Bed bed;
  bed.etw.in_dll_main = true;
  bed.start(kMixed);
  bed.finish();
  for (const char* source : kMixedSources) CHECK(contains(bed.reason(source), "DllMain"));
  CHECK(bed.etw.calls.empty());
}

TEST_CASE("a session that is stopped from outside ends early, and says so") {
  Bed bed;
  bed.start("sample:cycles");
  bed.scope(kMain, ms(1000), ms(1100), "late");
  bed.log({context_switch(ms(300), 0, kMain, 0), context_switch(ms(310), 0, 0, kMain)});
  bed.etw.stop_from_outside();
  bed.run_until(ms(3000));
  CHECK(bed.notes() == "The ETW session was stopped from outside, so its events end early.\n");
  CHECK(bed.etw.sources[19].interval == 65536);
  CHECK(bed.dumped("switch_in").size() == 1);
  check_members(named(bed.report()["scopes"], "late"), R"({"running_ns": null})");
}

TEST_CASE("while nothing is collected, memory stays bounded and what does not fit is counted") {
  Bed bed;
  bed.start("none+etw:*A");
  constexpr std::size_t kEvents = 1000;
  for (std::size_t i = 0; i < kEvents; ++i)
    bed.etw.log(trace_logging(ms(1), "A", "B", {}, Payload().raw(std::string(10000, 'x'))));
  bed.etw.hand_over();
  CHECK(bed.etw.now() < ms(600));
  const auto lost = bed.info()["lost"].get<std::size_t>();
  CHECK(lost > kEvents / 2);
  CHECK(bed.written("kernel") + lost == kEvents);
}

TEST_CASE("the probe says what is allowed, and leaves no session") {
  FakeEtw etw;
  const auto refusals = [&] {
    const etw::Allowed allowed = etw::probe(etw);
    CHECK(etw.sessions.empty());
    return std::array{!allowed.kernel.empty(), !allowed.samples.empty(), !allowed.providers.empty()};
  };
  CHECK(refusals() == std::array{false, false, false});
  etw.may_profile = false;
  CHECK(refusals() == std::array{false, true, false});
  etw.failures["start kernel"] = etw::kAccessDenied;
  CHECK(refusals() == std::array{true, true, false});
  etw.failures["start"] = etw::kAccessDenied;
  CHECK(refusals() == std::array{true, true, true});
  etw.real = false;
  CHECK(refusals() == std::array{true, true, true});
}

TEST_CASE("an inbox carries every event from one thread to another, in order") {
  FakeEtw etw;
  etw.real_pause = std::chrono::milliseconds(1);
  etw::Inbox* inbox = Mapped<etw::Inbox>::make(etw, kPid, false, false).release();
  constexpr std::uint32_t kEvents = 30'000;
  std::jthread producer([inbox] {
    for (std::uint32_t i = 0; i < kEvents; ++i) {
      Logged event = context_switch(ms(1), 0, i, i);
      event.payload.append(i % 1500, static_cast<char>(i));
      // If the reader is held up for long, the inbox gives up on it.
      for (bool taken = false; !taken;) {
        const std::uint64_t dropped = inbox->dropped();
        inbox->deliver(event.view());
        taken = inbox->dropped() == dropped;
      }
    }
    inbox->end();
  });
  std::uint32_t next = 0;
  bool whole = true;
  for (bool ended = false; !ended; std::this_thread::yield()) {
    ended = inbox->has_ended();
    inbox->take([&](Bytes bytes) {
      whole &= as_text(etw::InboxEntry(bytes).first) ==
               context_switch(0, 0, next, next).payload + std::string(next % 1500, static_cast<char>(next));
      ++next;
    });
  }
  CHECK((whole && next == kEvents));
  inbox->release_user();
}

}  // namespace
}  // namespace tacho::test
