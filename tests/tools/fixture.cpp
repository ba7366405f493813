#include "tests/tools/fixture.hpp"

#include <sstream>
#include <utility>

namespace tacho::test {

void MadeTrace::scope(Stream thread, Nanos begin, Nanos end, const std::string& name) {
  builder.begin(thread, begin * kMicrosecond, name);
  builder.end(thread, end * kMicrosecond);
}

void MadeTrace::kernel(Nanos time, const std::string& type, const std::vector<Value>& values) {
  builder.add(kernel_, time * kMicrosecond, {type, "", values});
}

void MadeTrace::known(Nanos from, Nanos until) {
  kernel(from, "switches_known", {signed_value("until", until * kMicrosecond)});
}

void MadeTrace::sleeps(std::uint32_t tid, Nanos time, std::uint32_t cpu) {
  kernel(time, "switch_out", {unsigned_value("tid", tid), unsigned_value("cpu", cpu), bool_value("preempted", false)});
}

void MadeTrace::preempted(std::uint32_t tid, Nanos time, std::uint32_t cpu) {
  kernel(time, "switch_out", {unsigned_value("tid", tid), unsigned_value("cpu", cpu), bool_value("preempted", true)});
}

void MadeTrace::runs(std::uint32_t tid, Nanos time, Nanos waited, std::uint32_t cpu) {
  kernel(time, "switch_in",
         {unsigned_value("tid", tid), unsigned_value("cpu", cpu), signed_value("waited_ns", waited * kMicrosecond)});
}

std::string MadeTrace::path() {
  if (!std::exchange(written_, true)) write_file(folder / "made.tacho", builder.finish());
  return folder / "made.tacho";
}

Result MadeTrace::tacho(const std::string& command, const Strings& options) {
  Strings arguments = {command, path()};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return test::tacho(arguments);
}

Json MadeTrace::report(Strings options) {
  options.emplace_back("--json");
  return json_of(tacho("report", options));
}

std::string MadeTrace::exported(const std::string& format) {
  const Result result = tacho("export", {"--format", format, "-o", folder / format});
  INFO(result.err);
  REQUIRE(result.status == 0);
  return folder / format;
}

std::vector<Json> lines_of(const Result& result) {
  INFO(result.err);
  REQUIRE(result.status == 0);
  std::vector<Json> lines;
  std::istringstream text(result.out);
  for (std::string line; std::getline(text, line);) lines.push_back(Json::parse(line));
  return lines;
}

Json json_of(const Result& result) { return lines_of(result).at(0); }

Json row_with(const Json& rows, const std::string& key, const Json& value) {
  for (const Json& row : rows) {
    if (row.contains(key) && row[key] == value) return row;
  }
  FAIL("no row has " << key << " = " << value << " in " << rows.dump().substr(0, 2000));
  return {};
}

void check_members(const Json& row, const std::string& part) {
  INFO(row.dump());
  const Json expected = Json::parse(part);
  for (const auto& member : expected.items()) {
    INFO(member.key());
    CHECK(row.at(member.key()).dump() == member.value().dump());
  }
}

void check_refused(const Result& result, std::string_view reason) {
  INFO(result.err);
  CHECK(result.status == 2);
  CHECK(contains(result.err, reason));
}

}  // namespace tacho::test
