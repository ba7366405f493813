#include "collectors/etw/kernel_events.hpp"

#include <algorithm>

namespace tacho::etw {
namespace {

constexpr std::array<Guid, static_cast<std::size_t>(Class::none)> kClasses = {{
    {0x3d6fa8d1, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}},  // thread
    {0xce1dbfb4, 0x137e, 0x4da6, {0x87, 0xb0, 0x3f, 0x59, 0xaa, 0x10, 0x2c, 0xbc}},  // perf_info
    {0xdef2fe46, 0x7bd6, 0x4b80, {0xbd, 0x94, 0xf5, 0x7f, 0xe2, 0x0d, 0x0c, 0xe3}},  // stack_walk
    {0x3d6fa8d0, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}},  // process
    {0x2cb15d1d, 0x5fc1, 0x11d2, {0xab, 0xe1, 0x00, 0xa0, 0xc9, 0x11, 0xf5, 0x18}},  // image
    {0x3d6fa8d4, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}},  // disk_io
    {0x3d6fa8d3, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}},  // page_fault
    {0x90cbdc39, 0x4a3e, 0x11d1, {0x84, 0xf4, 0x00, 0x00, 0xf8, 0x04, 0x64, 0xe3}},  // file_io
    {0xae53722e, 0xc863, 0x11d2, {0x86, 0x59, 0x00, 0xc0, 0x4f, 0xa3, 0x21, 0xa1}},  // registry
    {0x9a280ac0, 0xc8e0, 0x11d1, {0x84, 0xe2, 0x00, 0xc0, 0x4f, 0xb9, 0x98, 0xa2}},  // tcp_ip
    {0xbf3a50c5, 0xa9c9, 0x4988, {0xa0, 0x05, 0x2d, 0xf0, 0xb7, 0xc8, 0x0f, 0x80}},  // udp_ip
    {0x45d8cccd, 0x539f, 0x4b72, {0xa8, 0xb7, 0x5c, 0x68, 0x31, 0x42, 0x60, 0x9a}},  // alpc
    {0xd837ca92, 0x12b9, 0x44a5, {0xad, 0x6a, 0x3a, 0x65, 0xb3, 0x57, 0x8a, 0xa8}},  // split_io
    {0xe43445e0, 0x0903, 0x48c3, {0xb8, 0x78, 0xff, 0x0f, 0xcc, 0xeb, 0xdd, 0x04}},  // power
    {0x68fdd900, 0x4a3e, 0x11d1, {0x84, 0xf4, 0x00, 0x00, 0xf8, 0x04, 0x64, 0xe3}},  // session
    {0x01853a65, 0x418f, 0x4f36, {0xae, 0xfc, 0xdc, 0x0f, 0x1d, 0x2f, 0xd2, 0x35}},  // configuration
    {0x6a399ae0, 0x4bc6, 0x4de9, {0x87, 0x0b, 0x36, 0x57, 0xf8, 0x94, 0x7e, 0x7e}},  // lost
}};

struct OpcodeRole {
  Class event_class;
  std::uint8_t first_opcode;
  std::uint8_t last_opcode;
  Role role;
};

// The commonest come first. Opcode 4 lists what is still there as the session stops.
constexpr std::array<OpcodeRole, 37> kOpcodeRoles = {{
    {Class::thread, 36, 36, Role::context_switch},
    {Class::thread, 50, 50, Role::ready},
    {Class::stack_walk, 32, 32, Role::stack},
    {Class::perf_info, 46, 46, Role::timer_sample},
    {Class::perf_info, 47, 47, Role::counter_sample},
    {Class::perf_info, 50, 50, Role::interrupt},  // message-signalled
    {Class::perf_info, 66, 66, Role::dpc},        // threaded
    {Class::perf_info, 67, 67, Role::interrupt},
    {Class::perf_info, 68, 68, Role::dpc},
    {Class::perf_info, 69, 69, Role::timer_dpc},
    {Class::perf_info, 72, 72, Role::interval_change},
    {Class::perf_info, 73, 78, Role::ignored},                // settings at the start and the end
    {Class::perf_info, 79, 79, Role::described_for_machine},  // a clock interrupt
    {Class::thread, 1, 1, Role::thread_start},
    {Class::thread, 2, 2, Role::thread_end},
    {Class::thread, 3, 3, Role::thread_listed},
    {Class::thread, 4, 4, Role::ignored},
    {Class::thread, 72, 72, Role::thread_named},
    {Class::process, 1, 1, Role::process_start},
    {Class::process, 2, 2, Role::process_end},
    {Class::process, 3, 3, Role::process_listed},
    {Class::process, 4, 4, Role::ignored},
    {Class::process, 10, 10, Role::image_load},  // logged under the process class too
    {Class::process, 11, 11, Role::ignored},     // a process is about to end
    {Class::process, 39, 39, Role::ignored},     // defunct
    {Class::image, 2, 2, Role::image_unload},
    {Class::image, 3, 3, Role::image_listed},
    {Class::image, 10, 10, Role::image_load},
    {Class::image, 0, 255, Role::ignored},
    {Class::disk_io, 10, 11, Role::disk_transfer},
    {Class::disk_io, 12, 13, Role::disk_queue},
    {Class::disk_io, 14, 14, Role::disk_flush},
    {Class::disk_io, 15, 15, Role::disk_queue},
    {Class::page_fault, 32, 32, Role::hard_fault},
    {Class::page_fault, 112, 112, Role::described_for_machine},  // the memory lists
    {Class::page_fault, 125, 126, Role::described_for_machine},  // working sets
    {Class::power, 0, 255, Role::described_for_machine},
}};

}  // namespace

Class class_of(const EtwHeader& header) {
  return static_cast<Class>(std::ranges::find(kClasses, header.provider) - kClasses.begin());
}

const Guid& guid_of(Class event_class) { return kClasses[static_cast<std::size_t>(event_class)]; }

Role role_of(const EtwHeader& header) {
  const Class event_class = class_of(header);
  if (event_class == Class::lost) return Role::loss;
  if (event_class == Class::session || event_class == Class::configuration) return Role::ignored;
  for (const OpcodeRole& known : kOpcodeRoles) {
    if (known.event_class == event_class && known.first_opcode <= header.opcode && header.opcode <= known.last_opcode)
      return known.role;
  }
  return Role::described;
}

}  // namespace tacho::etw
