// What all commands share: exit statuses, outputs, and names that stay text.
#include <filesystem>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

const std::vector<Strings>& reading_commands() {
  static const std::vector<Strings> commands = {{"info"},
                                                {"info", "--json"},
                                                {"report"},
                                                {"report", "--json"},
                                                {"report", "--tree", "--by-thread"},
                                                {"dump"},
                                                {"export", "--format", "chrome", "-o", "-"},
                                                {"export", "--format", "folded", "-o", "-"}};
  return commands;
}

Result run_on(const std::string& path, Strings command) {
  command.push_back(path);
  return tacho(command);
}

}  // namespace

TEST_CASE("usage: every command has help") {
  for (const std::string name :
       {"record", "info", "report", "dump", "export", "recover", "snapshot", "pause", "resume", "doctor"}) {
    CHECK(contains(tacho({"--help"}).out, "  " + name + " "));
    const Result help = tacho({name, "--help"});
    CHECK(help.status == 0);
    CHECK(contains(help.out, "tacho " + name));
  }
}

TEST_CASE_METHOD(MadeTrace, "usage: mistakes are named") {
  scope(builder.thread(1), 1, 2, "a");
  write_file(folder / "notes.txt", "This is long enough to have a header, but it has none.");
  check_refused(test::tacho({}), "Usage");
  check_refused(test::tacho({"frobnicate"}), "frobnicate");
  check_refused(test::tacho({"info", folder / "absent"}), "absent");
  check_refused(test::tacho({"dump", folder / "notes.txt"}), "notes.txt");
  check_refused(test::tacho({"recover", folder / "notes.txt"}), "notes.txt");
  check_refused(test::tacho({"recover", "--core", path(), "-o", folder / "out"}), "not an ELF core");
  check_refused(tacho("report", {"--sort", "luck"}), "p99");
  check_refused(tacho("report", {"--from", "5"}), "250ms");
  check_refused(tacho("report", {"--from", "2s", "--to", "1s"}), "later");
  check_refused(tacho("report", {"--top", "-1"}), "--top");
  check_refused(tacho("report", {"--thread", "nobody"}), "nobody");
  check_refused(tacho("export", {"--format", "pdf", "-o", "-"}), "perfetto");
}

TEST_CASE_METHOD(MadeTrace, "usage: an output is private, spares traces and reports its failures") {
  scope(builder.thread(1), 1, 2, "a");
  const std::string trace = read_file(path());
  std::filesystem::create_symlink(path(), folder / "link");
  write_file(folder / "other.tacho", trace);
  for (const std::string& target : {path(), folder / "link", folder / "other.tacho"}) {
    check_refused(tacho("export", {"--format", "csv", "-o", target}), "will not be overwritten");
    CHECK(read_file(target) == trace);
  }
  check_refused(tacho("export", {"--format", "csv", "-o", "/dev/full"}), "No space left");
  check_refused(tacho("export", {"--format", "csv", "-o", folder / "absent/out"}), "No such file");

  using std::filesystem::perms;
  write_file(folder / "folded", std::string(100, 'x'));
  CHECK(std::filesystem::status(exported("folded")).permissions() == (perms::owner_read | perms::owner_write));
  CHECK(read_file(folder / "folded") == "a 1000\n");
}

TEST_CASE_METHOD(MadeTrace, "usage: no name steers a terminal") {
  const std::string name = "a\x1b[2J\r\x7f\xc2\x9b\xe2\x80\xae\xe2\x80\xac\x9b\xc3\xa9";
  builder.about({"metadata", name, name});
  builder.about({"note", name});
  const Stream main = builder.thread(1, name);
  builder.begin(main, 1000, name, {string_value(name, name)});
  scope(main, 1, 2, name);
  for (const char* type : {"frame", "frame", "instant"}) builder.add(main, 3000, {type, name});
  builder.add(main, 3000, {"counter", name, {signed_value("value", 1)}, name, name});
  for (const Strings& command : reading_commands()) {
    const Result result = run_on(path(), command);
    INFO(result.out);
    CHECK(result.status == 0);
    CHECK((result.out + result.err).find_first_of("\x1b\r\x7f\x9b\xae") == std::string::npos);
  }
  CHECK(contains(tacho("report").out, "a\\x1b[2J\\r\\x7f\\u009b\\u202e\\u202c\xef\xbf\xbd\xc3\xa9"));
}

TEST_CASE_METHOD(MadeTrace, "usage: a damaged trace gives the rest and exits 3") {
  const Stream main = builder.thread(1);
  builder.begin(main, 1000, "spans the hole");
  builder.begin(main, 1000, "ends in the hole");
  builder.cut_chunk();
  builder.end(main, 2000);
  builder.cut_chunk();
  scope(main, 5, 6, "after");
  builder.end(main, 9000);
  std::string bytes = read_file(path());
  const std::string events_chunk = "\xf7TCK\x02";
  bytes.at(bytes.find(events_chunk, bytes.find(events_chunk) + 1) + 60) ^= 1;
  write_file(path(), bytes);

  for (const Strings& command : reading_commands()) {
    const Result result = run_on(path(), command);
    CHECK(result.status == 3);
    CHECK(contains(result.err, "damaged"));
  }
  const Json all = Json::parse(tacho("report", {"--json"}).out);
  CHECK_FALSE(all["damage"].empty());
  check_members(named(all["scopes"], "spans the hole"), R"({"count":1,"total_ns":8000})");
  check_members(named(all["scopes"], "ends in the hole"), R"({"count":0,"open":1})");
  check_members(named(all["scopes"], "after"), R"({"count":1,"total_ns":1000})");
}

TEST_CASE_METHOD(MadeTrace, "usage: the losses of a trace whose end is gone are unknown") {
  scope(builder.thread(1), 1, 2, "work");
  CHECK(json_of(tacho("info", {"--json"}))["lost"] == 0);
  const std::string whole = read_file(path());
  const std::string truncated = whole.substr(0, whole.rfind(kChunkSignature));
  const std::string unfinished =
      std::string(as_text(FileHeader{.recording = 1}.encode())) + truncated.substr(FileHeader::kSize);
  for (const std::string& bytes : {truncated, unfinished}) {
    write_file(path(), bytes);
    for (const char* command : {"info", "report"})
      CHECK(Json::parse(tacho(command, {"--json"}).out).at("lost").is_null());
    CHECK(contains(tacho("info").out, " unknown\n"));
  }
}

TEST_CASE("recover names a buffer folder that cannot be read") {
  const TempDir folder;
  const Result result = tacho({"recover", "--buffer-dir", folder / "absent"});
  CHECK(result.status == 2);
  CHECK(contains(result.err, "cannot read " + folder / "absent"));
}

}  // namespace tacho::test
