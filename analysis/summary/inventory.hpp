// What `tacho info` needs from the events: how many there are, and what each thread was doing at the end.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/model/scope_arguments.hpp"
#include "analysis/model/stalls.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

// An event, or the begin of a scope.
struct KeptEvent {
  EventType type = EventType::other;
  Nanos time = 0;
  const Site* site = nullptr;
  NameId name = 0;
  HeldArguments arguments;
};

struct ThreadInventory {
  const Recording* recording = nullptr;
  std::uint32_t tid = 0;
  std::uint64_t serial = 0;
  std::string name;
  std::uint64_t events = 0;  // the program's
  bool exited = false;
  std::vector<KeptEvent> open;  // outermost first
  std::vector<KeptEvent> last;  // oldest first; empty for a thread that exited
};

struct Inventory {
  std::uint64_t events = 0;  // the program's
  std::map<std::string, std::uint64_t> events_by_type;
  std::uint64_t thread_count = 0;
  std::vector<ThreadInventory> threads;  // all that were alive at the end, and the first that were not
  std::vector<Stall> stalls;             // that the trace ends in

  // Of each recording that has switch data, the time from which it has no more.
  std::map<const Recording*, Nanos> switches_until;
};

Inventory take_inventory(Trace& trace, std::size_t last_events);

}  // namespace tacho
