// The classes of the kernel's events, and those of their events that the decoder knows.
#pragma once

#include <bitset>

#include "collectors/etw/event.hpp"

namespace tacho::etw {

enum class Class : std::uint8_t {
  thread,
  perf_info,
  stack_walk,
  process,
  image,
  disk_io,
  page_fault,
  file_io,
  registry,
  tcp_ip,
  udp_ip,
  alpc,
  split_io,
  power,
  session,
  configuration,
  lost,
  none,  // a provider's event, or one of a class that is not listed
};

Class class_of(const EtwHeader& header);
const Guid& guid_of(Class event_class);

enum class Role : std::uint8_t {
  described,  // kept as it is, with the description that Windows has for it
  described_for_machine,
  ignored,
  loss,
  context_switch,
  ready,
  thread_start,
  thread_end,
  thread_listed,  // it was there before the session
  thread_named,
  process_start,
  process_end,
  process_listed,
  image_load,
  image_unload,
  image_listed,
  timer_sample,
  counter_sample,
  interval_change,
  stack,
  dpc,
  timer_dpc,
  interrupt,
  disk_queue,
  disk_transfer,
  disk_flush,
  hard_fault,
};

Role role_of(const EtwHeader& header);

// Any set of the events of the listed classes.
class KernelEventSet {
 public:
  void add(Class event_class, std::uint8_t opcode) { events_.set(index(event_class, opcode)); }
  [[nodiscard]] bool has(Class event_class, std::uint8_t opcode) const { return events_[index(event_class, opcode)]; }
  [[nodiscard]] bool has(const EtwHeader& header) const { return has(class_of(header), header.opcode); }

 private:
  static std::size_t index(Class event_class, std::uint8_t opcode) {
    return static_cast<std::size_t>(event_class) << 8 | opcode;
  }

  std::bitset<(static_cast<std::size_t>(Class::none) + 1) << 8> events_;
};

}  // namespace tacho::etw
