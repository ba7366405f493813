// The variables, as people type them.
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "platform/quantity.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

namespace fs = std::filesystem;

unsigned mode_of(const std::string& path) { return static_cast<unsigned>(fs::status(path).permissions()); }

}  // namespace

TEST_CASE("sizes and durations are read in any spelling") {
  for (const char* text : {"8M", "8mb", " 8 MiB ", "8192k", "8388608", "8.0Mi", "0.0078125G"})
    CHECK(parse_size(text) == 8U << 20);
  for (const char* text : {"", "M", "-1", "8 bits", "1e6", "1.2.3M", "8,5M", "99999999999T"}) CHECK(!parse_size(text));
  for (const char* text : {"16.6ms", "16600 US", "16600\u00b5s", ".0166s"}) CHECK(parse_duration(text) == 16'600'000);
  for (const char* text : {"20", "ms", "5 parsecs"}) CHECK(!parse_duration(text));
}

TEST_CASE("letter case, spaces and quotes do not matter") {
  const LoadedTrace trace =
      Traced().record({"stuck_and_gone"},
                      {"TACHO_TRACE= out.tacho\r", "TACHO_MODE=\"Ring\"", "TACHO_BUFFER= 8 mib", "TACHO_CLOCK=OS ",
                       "TACHO_OVERFLOW=Drop", "TACHO_WRITER=CPUS: 0 - 1", "TACHO_COLLECT=-cswitch, Count:CPU-time,"});
  CHECK(trace.recording.mode == "ring");
  CHECK(trace.recording.clock == "os");
  CHECK(!trace.source("CSWITCH").available);
  CHECK(trace.source("count:cpu-time").available);
}

TEST_CASE("a bad value gets one line that names the variable, and the default") {
  const std::string setting =
      GENERATE("TACHO_MODE=circle", "TACHO_BUFFER=lots", "TACHO_BUFFER=1", "TACHO_BUFFER=9000T", "TACHO_MAX_SIZE=-1",
               "TACHO_OVERFLOW=\n\x1b[2J", "TACHO_WRITER=cpus:1-0", "TACHO_WRITER=cpus:4000",
               "TACHO_COLLECT=none+bogus", "TACHO_TRIGGER=main@fast", "TACHO_PAUSED=maybe", "TACHO_METADATA=novalue",
               "TACHO_CLOCK=sundial", "TACHO_FILE_MODE=999");
  CAPTURE(setting);
  const Traced traced;
  const Result result = traced.run({"stuck_and_gone"}, {setting});
  CHECK(result.status == 0);
  CHECK(result.err.starts_with("tacho: " + setting.substr(0, setting.find('=')) + " accepts "));
  CHECK(std::ranges::count_if(result.err, [](char letter) { return letter < ' '; }) == 1);
  const LoadedTrace trace(traced.path());
  CHECK(trace.program_events == 4);
  CHECK(trace.recording.mode == "stream");
  CHECK(mode_of(traced.path()) == 0600);
}

TEST_CASE("the path's codes are filled in") {
  const Traced traced;
  const std::string pid = std::to_string(traced.run({"stuck_and_gone"}, {"TACHO_TRACE=1"}).pid);
  CHECK(traced.dir.names() == Strings{"tacho_scenarios-" + pid + ".tacho"});

  const Traced coded;
  const Result result = coded.run({"stuck_and_gone"}, {"TACHO_TRACE=%h_100%%_%p_%t.tacho"});
  const std::string name = coded.dir.names().at(0);
  const std::string start = LoadedTrace(coded.dir / name).recording.host + "_100%_" + std::to_string(result.pid) + "_2";
  CHECK(name.starts_with(start));
  CHECK(name.size() == start.size() + std::string("0250131-235959.tacho").size());

  const Traced folder;
  CHECK(folder.run({"stuck_and_gone"}, {"TACHO_TRACE=" + folder.dir.path()}).err.empty());
  CHECK(folder.dir.names(".tacho").size() == 1);
}

TEST_CASE("traces and buffers are their owner's alone, whatever the umask") {
  const mode_t before = umask(GENERATE(0U, 077U));
  const Traced traced;
  const auto child = traced.start({"dies", "hang"});
  const auto shared = traced.start({"dies", "hang"}, {"TACHO_TRACE=shared.tacho", "TACHO_FILE_MODE=0644"});
  child->await_output("hanging");
  shared->await_output("hanging");
  umask(before);
  CHECK(mode_of(traced.path()) == 0600);
  CHECK(mode_of(traced.dir / "shared.tacho") == 0644);
  REQUIRE(traced.buffers.names().size() == 2);
  for (const std::string& name : traced.buffers.names()) CHECK(mode_of(traced.buffers / name) == 0600);
}

TEST_CASE("a set-uid program ignores the variables") {
  require_root();
  if (kSanitized || TACHO_SHARED) skip("its libraries would not load or run under another user");
  const Traced traced;
  const TempDir home;
  fs::copy_file(TACHO_SCENARIOS, home / "program");
  REQUIRE(chown((home / "program").c_str(), 65534, 65534) == 0);
  fs::permissions(home / "program", fs::perms::set_uid, fs::perm_options::add);
  struct statvfs mount {};
  if (statvfs(home.path().c_str(), &mount) != 0 || (mount.f_flag & ST_NOSUID) != 0)
    skip("the folder is mounted nosuid");
  const Result result = run({home / "program", "count_evaluations"}, traced.environment());
  CHECK(result.out == "0\n");
  CHECK(traced.dir.names().empty());
}

}  // namespace tacho::test
