#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "tests/support/traced.hpp"
#include "tests/tools/editing.hpp"

namespace tacho::test {
namespace {

Json report_of(const std::string& trace) { return json_of(tacho({"report", "--json", trace})); }

Strings traces_in(const TempDir& folder) {
  Strings paths = folder.names(".tacho");
  for (std::string& path : paths) path = folder / path;
  return paths;
}

// A process with pid 1, whose one scope overlaps the others' without nesting in them.
std::string contained(const TempDir& folder, std::uint64_t id, const std::vector<Strings>& records = {}) {
  TraceBuilder builder(1, id);
  for (const Strings& record : records) builder.about(record);
  const TraceBuilder::Stream main = builder.thread(1, "main");
  const auto begin = static_cast<Nanos>(100 * id);
  builder.begin(main, begin, "work" + std::to_string(id));
  builder.add(main, begin, {"frame", "tick"});
  builder.add(main, begin + 500, {"frame", "tick"});
  builder.end(main, begin + 1000);
  std::string path = folder / (std::to_string(id) + ".tacho");
  write_file(path, builder.finish());
  return path;
}

std::set<Json> pids_in(const Json& rows) {
  std::set<Json> pids;
  for (const Json& row : rows) pids.insert(row["pid"]);
  return pids;
}

}  // namespace

TEST_CASE("merge: messages between a parent and the program that it executes are sent before they are received") {
  const Traced traced;
  REQUIRE(traced.run({"asks_pipe"}).status == 0);
  const Strings files = traces_in(traced.dir);
  REQUIRE(files.size() == 2);

  std::vector<Json> talk = events_of(merge(files, traced.dir / "both.tacho"));
  std::erase_if(talk, [](const Json& event) { return event["type"] != "instant"; });
  REQUIRE(talk.size() == 400);
  for (std::size_t i = 0; i < talk.size(); i += 2) {
    check_members(talk[i], R"({"name":"send","args":{"number":)" + std::to_string(i / 2) + "}}");
    CHECK(talk[i + 1]["name"] == "receive");
    CHECK(talk[i + 1]["args"] == talk[i]["args"]);
    CHECK(talk[i + 1]["pid"] != talk[i]["pid"]);
  }
}

TEST_CASE("merge: equal pids stay apart in every output") {
  const TempDir folder;
  const std::string both =
      merge({contained(folder, 1), contained(folder, 2, {{"note", "Only here."}})}, folder / "both");
  const std::set<Json> pids = {1, 4'194'304};

  const Json report = report_of(both);
  for (const char* name : {"work1", "work2"})
    check_members(named(report["scopes"], name), R"({"count":1,"self_ns":1000})");
  check_members(named(report["frames"], "tick"), R"({"count":2,"min_ns":500,"max_ns":500})");
  CHECK(pids_in(report["threads"]) == pids);
  CHECK(report["notes"] == Json{"made (pid 4194304, 1 in its own view): Only here."});
  CHECK(pids_in(events_of(both)) == pids);
  const Json info = json_of(tacho({"info", "--json", both}));
  CHECK(pids_in(info["threads"]) == pids);
  check_members(info["processes"][1], R"({"pid":4194304,"os_pid":1})");

  const auto exported = [&](const char* format) { return tacho({"export", both, "-f", format, "-o", "-"}).out; };
  CHECK(pids_in(Json::parse(exported("chrome"))["traceEvents"]) == pids);
  CHECK(contains(exported("csv"), "work2,,4194304,1,"));
  CHECK(exported("folded") == "made (pid 1);work1 1000\nmade (pid 4194304, 1 in its own view);work2 1000\n");
  for (const char* command : {"report", "info"}) CHECK(contains(tacho({command, both}).out, "  4194304  "));
}

TEST_CASE("merge: takes more files than it keeps open, and merged ones") {
  const TempDir folder;
  Strings files;
  for (std::uint64_t id = 1; id <= 50; ++id) files.push_back(contained(folder, id));
  files.push_back(merge({files[40], files[45], contained(folder, 51)}, folder / "some"));
  const Json report = report_of(merge(files, folder / "all"));
  CHECK(pids_in(report["threads"]).size() == 51);
  CHECK(named(report["frames"], "tick")["count"] == 51);
}

TEST_CASE("merge: refuses traces of another boot, unless it is forced") {
  const TempDir folder;
  const Strings later_wall = {"start", "1", std::to_string(3600 * kSecond)};
  const std::string first = contained(folder, 1, {{"boot", "a"}});
  merge({first, contained(folder, 2, {{"boot", "a"}, later_wall, {"process", "1", "made", "container"}})},
        folder / "same");
  merge({first, contained(folder, 3)}, folder / "alike");

  for (const std::string& other : {contained(folder, 4, {{"boot", "b"}}), contained(folder, 5, {later_wall})}) {
    const Result result = tacho({"merge", first, other, "-o", folder / "refused"});
    CHECK(result.status == 2);
    CHECK(contains(result.err, other));
    CHECK(contains(result.err, "different machines"));
    CHECK(contains(report_of(merge({first, other, "--force"}, folder / "forced"))["notes"].dump(), "another machine"));
  }
  CHECK(folder.names("refused").empty());
  CHECK(folder.names(".partial").empty());
}

TEST_CASE("merge: cuts that cover a trace give it back, in any order and overlap") {
  std::mt19937 random(GENERATE(5U, 6U, 7U));
  TraceBuilder builder;
  const TempDir folder;
  const Nanos end = add_random_events(builder, random, 1200) + 2;
  const std::string all = folder / "all.tacho";
  write_file(all, builder.finish());
  const std::vector<Json> expected = events_of(all);

  Strings pieces;
  for (Nanos from = 1, to = 0; to < end; from = random() % 2 == 0 ? to : (from + to) / 2) {
    to = std::max(to, from) + 1 + static_cast<Nanos>(random() % (end / 3));
    pieces.push_back(cut(all, from, to, folder / std::to_string(pieces.size())));
  }
  pieces.push_back(pieces[1]);
  std::ranges::shuffle(pieces, random);
  CHECK((events_of(merge(pieces, folder / "joined")) == expected));
  CHECK((events_of(merge({pieces[0], all, all}, folder / "with_all")) == expected));
  CHECK(report_of(folder / "with_all")["notes"] == report_of(all)["notes"]);
}

TEST_CASE("merge: two copies that are damaged in different places give the whole trace") {
  std::mt19937 random(8);
  TraceBuilder builder;
  const TempDir folder;
  add_random_events(builder, random, 1500);
  const std::string bytes = builder.finish();
  write_file(folder / "all", bytes);
  for (const std::size_t quarter : {1, 3}) {
    std::string copy = bytes;
    copy[quarter * bytes.size() / 4] ^= 1;
    write_file(folder / std::to_string(quarter), copy);
  }
  CHECK(tacho({"merge", folder / "1", folder / "3", "-o", folder / "mended"}).status == 3);
  CHECK((events_of(folder / "mended") == events_of(folder / "all")));
}

TEST_CASE("merge: a hole between pieces is named, and no frame spans it") {
  MadeTrace made;
  const MadeTrace::Stream main = made.builder.thread(100);
  for (Nanos time = 10; time < 1000; time += 10) made.builder.add(main, time, {"frame", "tick"});
  const Json report =
      report_of(merge({cut(made.path(), 100, 200, made.folder / "a"), cut(made.path(), 500, 600, made.folder / "b")},
                      made.folder / "c"));
  check_members(named(report["frames"], "tick"), R"({"count":18,"max_ns":10})");
  CHECK(contains(report["notes"].dump(), "missing between the pieces"));
}

TEST_CASE("merge: a recording's snapshots and rotated files count each event once") {
  const Traced traced;
  const bool rotates = GENERATE(false, true);
  const TempDir snapshots;
  constexpr int kThird = 100'000;
  std::string cap = "none";
  if (rotates) {
    // A new file begins at a quarter of the cap, and none may be deleted.
    const Traced trial;
    REQUIRE(trial.run({"steps_and_snapshots", trial.dir.path(), std::to_string(kThird)}).status == 0);
    cap = std::to_string(std::filesystem::file_size(trial.path()) * 5 / 2);
  }
  REQUIRE(
      traced.run({"steps_and_snapshots", snapshots.path(), std::to_string(kThird)}, {"TACHO_MAX_SIZE=" + cap}).status ==
      0);
  Strings files = traces_in(snapshots);
  REQUIRE(files.size() == 3);
  const Strings own = traces_in(traced.dir);
  REQUIRE((own.size() > 1) == rotates);
  files.erase(files.begin() + (rotates ? 1 : 3), files.end());
  files.insert(files.end(), own.begin(), own.end());

  const Json report = report_of(merge(files, snapshots / "merged"));
  check_members(named(report["scopes"], "step"), R"({"count":300000,"open":0,"restored":0})");
  check_members(named(report["scopes"], "main"), R"({"count":1,"open":0,"restored":0})");
  CHECK(named(report["frames"], "frame")["count"] == 3 * kThird - 1);
  CHECK(!contains(report["notes"].dump(), "missing"));
  check_members(json_of(tacho({"info", "--json", snapshots / "merged"})), R"({"ending":"exit","thread_count":1})");
}

}  // namespace tacho::test
