// Builds events as Microsoft's documentation lays them out.
#pragma once

#include <string>
#include <vector>

#include "collectors/etw/api.hpp"

namespace tacho::test {

constexpr std::int64_t kTicksPerSecond = 10'000'000;
constexpr Nanos kStart = kSecond;  // of every recording
constexpr Nanos ms(double after_start) { return kStart + static_cast<Nanos>(after_start * 1e6); }

constexpr std::uint32_t kPid = 100;
constexpr std::uint32_t kMain = 104;
constexpr std::uint32_t kWorker = 108;
constexpr std::uint32_t kConsumer = 112;
constexpr std::uint32_t kOtherPid = 200;
constexpr std::uint32_t kStranger = 204;

// The classes, from their own pages.
constexpr std::string_view kThreadClass = "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c";
constexpr std::string_view kProcessClass = "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c";
constexpr std::string_view kImageClass = "2cb15d1d-5fc1-11d2-abe1-00a0c911f518";
constexpr std::string_view kPerfInfoClass = "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc";
constexpr std::string_view kStackWalkClass = "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3";
constexpr std::string_view kDiskIoClass = "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c";
constexpr std::string_view kPageFaultClass = "3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c";
constexpr std::string_view kFileIoClass = "90cbdc39-4a3e-11d1-84f4-0000f80464e3";
constexpr std::string_view kTcpIpClass = "9a280ac0-c8e0-11d1-84e2-00c04fb998a2";
constexpr std::string_view kLostClass = "6a399ae0-4bc6-4de9-870b-3657f8947e7e";

struct Payload {
  std::size_t pointer_size = 8;
  std::string bytes = {};

  Payload& number(std::uint64_t value, std::size_t size) { return raw({reinterpret_cast<const char*>(&value), size}); }
  Payload& u8(std::uint64_t value) { return number(value, 1); }
  Payload& u16(std::uint64_t value) { return number(value, 2); }
  Payload& u32(std::uint64_t value) { return number(value, 4); }
  Payload& u64(std::uint64_t value) { return number(value, 8); }
  Payload& pointer(std::uint64_t value) { return number(value, pointer_size); }
  Payload& ticks(Nanos time) { return u64(static_cast<std::uint64_t>(time / 100)); }
  Payload& guid(const etw::Guid& value) { return raw({reinterpret_cast<const char*>(&value), sizeof value}); }
  Payload& text(std::string_view value) { return raw(value).u8(0); }
  Payload& wide(std::string_view ascii) { return wide(std::u16string(ascii.begin(), ascii.end())); }
  Payload& wide(std::u16string_view value) {
    return raw({reinterpret_cast<const char*>(value.data()), 2 * value.size()}).u16(0);
  }
  Payload& raw(std::string_view value) {
    bytes += value;
    return *this;
  }
};

struct Logged {
  etw::EtwHeader header = {};
  std::string payload = {};
  std::string schema = {};
  std::string traits = {};
  std::string stack = {};
  std::string info = {};  // what TDH would say of it

  // Puts the running thread into the header.
  Logged& by(std::uint32_t pid, std::uint32_t tid) {
    header.pid = pid;
    header.tid = tid;
    return *this;
  }
  Logged& on(std::uint16_t cpu) {
    header.cpu = cpu;
    return *this;
  }
  [[nodiscard]] etw::EtwEvent view() const {
    return {header, as_bytes(payload), as_bytes(schema), as_bytes(traits), as_bytes(stack), 8, this};
  }
};

Logged classic(Nanos time, std::string_view event_class, int opcode, int version, const Payload& payload);

enum ThreadState { kReady = 1, kTerminated = 4, kWaiting = 5 };
enum WaitReason { kExecutive = 0, kSuspended = 5, kUserRequest = 6, kPreempted = 32 };

Logged context_switch(Nanos time, std::uint16_t cpu, std::uint32_t from, std::uint32_t to, int state = kWaiting,
                      int reason = kUserRequest);
Logged ready(Nanos time, std::uint32_t tid, int flags = 0);
// The opcode is 1 for a start, 2 for an end and 3 for a thread that was there.
Logged thread_event(Nanos time, int opcode, std::uint32_t pid, std::uint32_t tid, int version = 3,
                    std::size_t pointer_size = 8, std::u16string_view name = u"");
Logged process_event(Nanos time, int opcode, std::uint32_t pid, std::uint32_t parent, std::string_view name,
                     int version = 4, std::size_t pointer_size = 8, bool has_user = true);
Logged image_event(Nanos time, int opcode, std::uint32_t pid, std::uint64_t base, std::string_view path,
                   int version = 3, std::size_t pointer_size = 8);
Logged timer_sample(Nanos time, std::uint32_t tid, std::uint64_t address, std::size_t pointer_size = 8);
Logged counter_sample(Nanos time, std::uint32_t tid, std::uint64_t address, int source, std::size_t pointer_size = 8);
Logged stack_walk(Nanos time, Nanos of, std::uint32_t tid, const std::vector<std::uint64_t>& frames,
                  std::size_t pointer_size = 8);
Logged dpc(Nanos time, int opcode, Nanos began, std::uint64_t routine, std::size_t pointer_size = 8);
Logged interrupt(Nanos time, int opcode, Nanos began, std::uint64_t routine, std::size_t pointer_size = 8);
Logged disk_transfer(Nanos time, int opcode, std::uint32_t tid, Nanos took, int version = 3,
                     std::size_t pointer_size = 8);
Logged hard_fault(Nanos time, Nanos began, std::uint32_t tid, std::size_t pointer_size = 8);

// A provider's event, of the main thread.
Logged provider_event(Nanos time, const etw::Guid& provider, int id, const Payload& payload);
// `fields` are TraceLogging's descriptions.
Logged trace_logging(Nanos time, std::string_view provider, std::string_view name, const Payload& fields,
                     const Payload& payload);

struct TdhProperty {
  std::string name;
  int in_type = 0;   // or a structure's first member
  int out_type = 0;  // or how many members it has
  int flags = 0;
  int count = 1;
  int length = 0;
};
struct TdhNames {
  std::string provider = {};
  std::string task = {};
  std::string opcode = {};
  std::string event = {};
  bool from_mof = false;
};
// A TRACE_EVENT_INFO. The last `members` properties belong to structures.
std::string event_info(const TdhNames& names, const std::vector<TdhProperty>& properties, std::size_t members = 0);

}  // namespace tacho::test
