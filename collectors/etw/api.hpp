// The Windows calls that the collector needs. Each function is little more than one call, so tests can use a fake.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "collectors/etw/event.hpp"

namespace tacho::etw {

// A Windows error code.
using Status = std::uint32_t;
constexpr Status kSuccess = 0;
constexpr Status kAccessDenied = 5;
constexpr Status kNotEnoughMemory = 8;
constexpr Status kPrivilegeNotHeld = 1314;
constexpr Status kNoSystemResources = 1450;
constexpr Status kNoSuchSession = 4201;

using Handle = std::uint64_t;
using SessionName = FixedText<256>;  // ASCII

// A process's id and start time. The id alone may have been reused.
struct ProcessIdentity {
  std::uint32_t pid = 0;
  std::uint64_t born = 0;
};

// A set of the kernel's groups of events. A group has the index of its mask in its top three bits, and those of the
// first mask are the EVENT_TRACE_FLAG_ values.
struct Groups {
  std::array<std::uint32_t, 8> masks{};

  constexpr void add(std::uint32_t group) { masks[group >> 29] |= group & 0x1fffffff; }
  [[nodiscard]] constexpr bool has(std::uint32_t group) const { return (masks[group >> 29] & group & 0x1fffffff) != 0; }
  bool operator==(const Groups&) const = default;
};

// Laid out as CLASSIC_EVENT_ID.
struct ClassicEvent {
  Guid event_class = {};
  std::uint8_t opcode = 0;
  std::array<std::uint8_t, 7> reserved{};
};

struct SessionShape {
  std::uint32_t kernel_flags = 0;  // with any, it is a system logger
  std::uint32_t buffer_kib = 0;
  std::uint32_t least_buffers = 0;
  std::uint32_t most_buffers = 0;
};

// Since the session's start.
struct Losses {
  std::uint32_t events = 0;
  std::uint32_t buffers = 0;
};

struct ListedSession {
  SessionName name;
  Handle handle = 0;
};

struct ProviderSettings {
  Guid guid = {};
  std::uint8_t level = 0;
  std::uint64_t keywords = 0;
  bool stacks = false;
  std::optional<std::uint32_t> only_pid = {};
};

// Takes a session's events, on a thread that Api::consume() makes.
class Consumer {
 public:
  // Called before the first event. Returns false if the events are no longer wanted; `handle` may then be stale.
  virtual bool begin() = 0;
  virtual void deliver(const EtwEvent& event) = 0;
  // The thread's last use of the object, which may be gone afterwards.
  virtual void end() = 0;

  Handle handle = 0;
  std::uint32_t tid = 0;

 protected:
  ~Consumer() = default;
};

class Api {
 public:
  enum class Control : std::uint32_t { query = 0, stop = 1, flush = 3 };

  // Returns false under Wine, where some calls pretend to succeed and others end the process.
  virtual bool is_real() = 0;
  // Whether the caller is inside DllMain, where flushing or stopping a session can deadlock.
  virtual bool under_loader_lock() = 0;

  virtual Nanos now() = 0;
  virtual std::int64_t ticks_per_second() = 0;
  virtual void pause(Nanos duration) = 0;
  virtual std::uint32_t cpus() = 0;

  virtual ProcessIdentity self() = 0;
  // Also true if that cannot be determined.
  virtual bool may_be_alive(const ProcessIdentity& process) = 0;
  // Returns nothing for a thread that has ended.
  virtual std::optional<std::uint32_t> process_of(std::uint32_t tid) = 0;

  // Returns how many it has filled in.
  virtual std::size_t list_sessions(std::span<ListedSession> into) = 0;
  virtual Status start(const SessionName& name, const SessionShape& shape, Handle& session) = 0;
  virtual Status control(const SessionName& name, Control control, Losses& losses) = 0;
  virtual Status get_groups(Handle session, Groups& groups) = 0;
  virtual Status set_groups(Handle session, const Groups& groups) = 0;
  virtual Status set_stacks(Handle session, std::span<const ClassicEvent> events) = 0;

  // Profile sources are global to the machine. The list is a chain of PROFILE_SOURCE_INFO, and empty on failure.
  virtual Bytes profile_sources(std::span<std::uint8_t> room) = 0;
  virtual Status get_interval(std::uint32_t source, std::uint32_t& interval) = 0;
  virtual Status set_interval(std::uint32_t source, std::uint32_t interval) = 0;
  virtual Status set_sampled_sources(std::span<const std::uint32_t> sources) = 0;

  // These return a PROVIDER_ENUMERATION_INFO and an array of GUIDs, or nothing. The first waits for the loader's lock.
  virtual Bytes installed_providers(std::span<std::uint8_t> room) = 0;
  virtual Bytes running_providers(std::span<std::uint8_t> room) = 0;
  // Neither waits for the provider.
  virtual Status enable(Handle session, const ProviderSettings& provider) = 0;
  virtual void disable(Handle session, const Guid& provider) = 0;

  // Sets the consumer's `handle` and `tid`. Its thread ends when the session has stopped, or after close().
  virtual Status consume(const SessionName& name, Consumer& consumer) = 0;
  virtual void close(Consumer& consumer) = 0;
  // Call this only inside Consumer::deliver(). Returns the event's TRACE_EVENT_INFO, or nothing if Windows has none.
  virtual Bytes describe(const EtwEvent& event, std::span<std::uint8_t> room) = 0;

 protected:
  ~Api() = default;
};

// On Windows only.
Api& native_api();

}  // namespace tacho::etw
