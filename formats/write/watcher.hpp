// What an encoder tells the triggers about the events that it encodes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/buffer/buffer.hpp"

namespace tacho {

// Several threads may call these at once. One stream's events come in their order, but streams come in any order.
class Watcher {
 public:
  // The position and time of an event.
  struct Place {
    Unit stream;
    std::uint64_t index;  // in its stream
    Ticks tick;
    Nanos time;
  };

  // A scope that a fiber takes along when it leaves a thread.
  struct ParkedScope {
    std::uint32_t depth;                   // among those of this leave, from 0 for the outermost
    std::optional<std::string_view> name;  // nothing if it is not watched, or was not recorded
    Nanos begin;
    bool is_block = false;  // it ends with its block, and not by TRACE_END
  };

  // The encoder reports only scopes and frames whose name is watched, or is not known until run time.
  [[nodiscard]] virtual bool watches(std::string_view name) const = 0;
  virtual void scope_ended(std::string_view name, Nanos begin, Nanos end) = 0;
  virtual void scope_is_open(std::string_view name, Nanos begin, Nanos as_of) = 0;
  virtual void frame_marked(std::string_view name, Nanos time, bool starts_frame) = 0;

  // These follow the events of docs/format.md, "Fibers". Except for fiber_entered(), each is about the fiber that the
  // stream entered last. A mark has a scope's turn in its upper half and its level in the lower.
  virtual void fiber_entered(const Place& place, std::uint64_t fiber, std::uint64_t breaks,
                             std::uint64_t first_mark) = 0;
  virtual void fiber_parked(const Place& place, const ParkedScope& scope) = 0;
  virtual void fiber_forgotten(const Place& place) = 0;
  virtual void fiber_scope_ended(const Place& place, std::uint64_t mark) = 0;

 protected:
  ~Watcher() = default;
};

}  // namespace tacho
