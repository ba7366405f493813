// Private instances of the kernel's tracer.
//
// A live recorder keeps its instances' rings open, and the kernel refuses to remove an open instance. So any instance
// of Tacho's that can be removed is a dead process's.
#pragma once

#include <cstdint>
#include <string_view>

#include "platform/file.hpp"

namespace tacho {

class Tracefs {
 public:
  // One instance is filtered to the process's tasks. The other records the whole machine, since the kernel's filter
  // would judge an interrupt's events by whichever task it interrupted.
  enum Side : std::uint8_t { kTasks, kMachine };

  Tracefs();

  // Why this process can make no instance; empty if it can.
  [[nodiscard]] const Message& refusal() const { return refusal_; }

  [[nodiscard]] Message path(std::string_view name) const { return Message::of(root_, '/', name); }
  [[nodiscard]] Message instance(std::uint64_t recording, Side side) const;

  void remove_dead_instances() const;

 private:
  std::string_view root_;
  Message refusal_;
};

// These set errno if they fail.
bool make_instance(const Message& instance);
bool remove_instance(const Message& instance);
bool write_setting(const File& file, std::string_view value);
bool write_setting(const Message& instance, std::string_view name, std::string_view value);

// The offset of a field in a tracepoint's format; 0 if it has none of that name and a fixed place.
std::uint16_t offset_in_format(std::string_view format, std::string_view field);
std::uint16_t id_in_format(std::string_view format);

}  // namespace tacho
