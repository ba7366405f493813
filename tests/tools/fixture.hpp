// A made-up trace, and the tacho command's view of it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/trace_builder.hpp"

namespace tacho::test {

using Json = nlohmann::json;

// Its times are in microseconds.
class MadeTrace {
 public:
  using Stream = TraceBuilder::Stream;

  void scope(Stream thread, Nanos begin, Nanos end, const std::string& name);

  // The kernel's events.
  void known(Nanos from, Nanos until);
  void sleeps(std::uint32_t tid, Nanos time, std::uint32_t cpu = 0);
  void preempted(std::uint32_t tid, Nanos time, std::uint32_t cpu = 0);
  void runs(std::uint32_t tid, Nanos time, Nanos waited = 0, std::uint32_t cpu = 0);
  void kernel(Nanos time, const std::string& type, const std::vector<Value>& values);

  // The first of these finishes the trace.
  std::string path();
  Result tacho(const std::string& command, const Strings& options = {});
  Json report(Strings options = {});
  std::string exported(const std::string& format);  // the path

  TraceBuilder builder;
  TempDir folder;

 private:
  Stream kernel_ = builder.collector();
  bool written_ = false;
};

// Both require that the command succeeded.
Json json_of(const Result& result);
std::vector<Json> lines_of(const Result& result);

// The first row with this value, which is required to exist.
Json row_with(const Json& rows, const std::string& key, const Json& value);
inline Json named(const Json& rows, const std::string& name) { return row_with(rows, "name", name); }

// Whether `row` has all the members of the JSON object `part`. It shows `row` if not.
void check_members(const Json& row, const std::string& part);

// Checks that the command ended with the status for bad input, and gave this reason.
void check_refused(const Result& result, std::string_view reason);

}  // namespace tacho::test
