// An event from before a cut, with its place.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/edit/stored_trace.hpp"

namespace tacho {

// A thread's stream, for as long as it is alive or has an event in force.
struct CarriedStream {
  std::uint64_t id = 0;
  std::uint32_t flags = 0;
  std::uint32_t tid = 0;
  std::string os_name;
  std::string given_name;
  std::uint64_t next_index = 0;
  std::optional<HeldEvent> end;  // its stream_end
};

struct CarriedEvent {
  std::shared_ptr<const CarriedStream> stream;
  std::uint64_t index = 0;
  HeldEvent event;
};

struct CarriedScope {
  std::uint64_t index = 0;
  HeldEvent begin;                  // its site is null if the scope is too deep to be listed
  bool has_fields = false;          // not if it is known only from a list of open scopes
  std::vector<CarriedEvent> later;  // the events that add to it
};

// A stay of a fiber in which it took a lock or began to wait for one. That is the fiber's only if the stay is carried
// with it.
struct LockingStay {
  CarriedEvent enter;
  std::optional<CarriedEvent> leave = {};
};

// Gathers the events that a cut is to carry. They point into what they were added from.
class CarriedList {
 public:
  struct Entry {
    std::uint64_t index;
    StoredEvent event;
  };
  struct OfStream {
    const CarriedStream* stream;
    std::vector<Entry> entries;
  };

  void add(const CarriedStream& stream, std::uint64_t index, StoredEvent event);
  void add(const CarriedEvent& carried) { add(*carried.stream, carried.index, *carried.event); }
  void add(const CarriedStream& stream, const CarriedScope& scope);

  // False, and nothing is added, if this stay is in the list already.
  bool add_enter(const CarriedEvent& enter);

  // With the ends that park `scopes` scopes.
  void add_leave(const CarriedEvent& leave, std::uint64_t scopes, std::uint64_t hidden);

  // By stream id; each in the order of its stream.
  const std::map<std::uint64_t, OfStream>& sorted();

 private:
  std::map<std::uint64_t, OfStream> streams_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> enters_;  // stream and index
  std::map<const Site*, Site> sites_without_fields_;
};

}  // namespace tacho
