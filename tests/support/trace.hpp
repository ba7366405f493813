// A whole trace in memory, for tests to look at.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/read/event.hpp"
#include "tests/support/trace_builder.hpp"

namespace tacho::test {

struct Seen {
  EventType type{};
  Nanos time = 0;
  Nanos begin = 0;
  std::uint32_t tid = 0;
  std::uint64_t thread = ~0ULL;  // its serial
  std::string name;
  std::string category;
  std::vector<Value> args;
  bool restored = false;

  [[nodiscard]] const Value& arg(const std::string& key) const;
};

struct LoadedTrace {
  // Throws if time falls or a thread's scopes do not nest. Without `keep_events`, only `counts` is filled.
  explicit LoadedTrace(const std::string& path, bool keep_events = true);

  [[nodiscard]] std::vector<Seen> all(EventType type) const;
  [[nodiscard]] std::vector<Seen> all(EventType type, const std::string& name) const;
  [[nodiscard]] std::uint64_t count(EventType type, const std::string& name) const;
  [[nodiscard]] const Source& source(const std::string& name) const;

  // The program's events as one line, such as "+outer !hit -outer".
  [[nodiscard]] std::string outline() const;

  Recording recording;
  std::string ending;  // the name of the recording's
  std::vector<std::string> damage;
  std::vector<Seen> events;
  std::map<std::pair<EventType, std::string>, std::uint64_t> counts;
  std::uint64_t program_events = 0;
  std::uint64_t lost = 0;                             // the sum of the `lost` events
  std::map<std::uint64_t, std::string> thread_names;  // by serial, as they were last
};

}  // namespace tacho::test
