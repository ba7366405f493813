// An event as the reader delivers it. All text is the recorded bytes, which need not be UTF-8.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/field.hpp"
#include "formats/read/name.hpp"
#include "formats/read/recording.hpp"
#include "formats/time.hpp"

namespace tacho {

// docs/format.md gives the fields of the types that are stored. The reader adds the others.
enum class EventType : std::uint8_t {
  begin,
  end,
  end_lost,  // the innermost scope ended at an unknown time: its end was skipped, or is in a part of the file that is
             // gone
  args,
  instant,
  counter,
  frame,
  span,
  async_begin,
  async_end,
  flow_begin,
  flow_step,
  flow_end,
  lock_wait,
  lock_acquired,
  lock_gave_up,
  lock_released,
  alloc,
  free,
  fiber_enter,  // Thread::open has gained the scopes that the fiber had open
  fiber_leave,  // and here lost them. Without an id, nothing more will be known of them.
  fiber_end,    // comes out as an `end`
  unmatched_end,
  skipped_end,  // comes out as an `end_lost`
  resumed,
  lost,  // may have no thread
  reading,
  thread_usage,
  switches_known,  // has no thread
  switch_out,
  switch_in,
  thread_start,
  thread_name,  // Thread::name has changed
  thread_times,
  wake_up,
  switch_reason,
  stall,
  stall_end,  // has no thread, like the next three
  kernel,     // these three have no thread: TraceReader::find_thread() gives that of their `tid`
  sample,
  stack,
  thread_exit,  // the thread's last event; its open scopes stay unfinished. Threads alive at the end have none.
  crash,        // the details are in Recording::crash
  other,        // from a later release: Site::type_name says what it is
};

// Whether a program makes such events, and so had a CPU at their time.
constexpr bool is_the_programs(EventType type) { return type <= EventType::fiber_leave && type != EventType::end_lost; }

struct Field {
  std::string name;
  FieldType type{};
};

struct Argument;

// What a program calls an async span, a flow, a lock, an allocation or a fiber.
struct Id {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  static Id of(const Argument& argument);
  bool operator==(const Id&) const = default;
};

// Equal sites are one object, which lives as long as the reader.
struct Site {
  EventType type = EventType::other;
  std::string type_name;
  std::uint32_t flags = 0;  // SiteFlags of formats/site.hpp
  NameId name = 0;          // its text is empty where each event has its own
  bool has_id = false;      // its first argument is an Id. A begin with one is work for an async span.
  std::string category;
  std::string unit;
  std::string file;
  std::string function;
  std::uint32_t line = 0;
  std::string detail;
  std::vector<Field> fields;
};

struct Argument {
  std::string_view key;
  FieldType type{};        // never `pairs`; may be a type of a later release, for which see storage_of()
  std::uint64_t bits = 0;  // of an integer, or of a double for `real` and `single`
  std::string_view bytes;  // of a string or an id
  bool cut = false;        // the original string was longer
  bool null = false;       // the string was a null pointer

  [[nodiscard]] std::int64_t as_signed() const { return static_cast<std::int64_t>(bits); }
  [[nodiscard]] double as_double() const { return std::bit_cast<double>(bits); }
};

// The first arguments of a `span`: its track, its begin and its end.
constexpr std::size_t kSpanFields = 3;

struct OpenScope {
  const Site* site = nullptr;
  NameId name = 0;
  Nanos begin = 0;
};

// The bare facts of a begin or an end. Only a begin has a site and a name.
struct ScopeStep {
  Nanos time = 0;
  const Site* const* site_slot = nullptr;  // most callers never look, and so spare the cache
  NameId name = 0;

  [[nodiscard]] bool begins() const { return site_slot != nullptr; }
  [[nodiscard]] const Site& site() const { return **site_slot; }
};

struct Fiber {
  std::uint64_t id = 0;
  NameId name = 0;       // may be the empty one
  std::size_t base = 0;  // in Thread::open, its scopes start here
};

// One life of a thread: a tid that the OS gives out again makes a new Thread.
struct Thread {
  const Recording* recording = nullptr;
  std::uint32_t tid = 0;
  std::uint64_t serial = 0;     // counts the threads of the file from 0
  std::uint32_t slot = 0;       // small, unique among live threads, and used again after `thread_exit`
  std::string name;             // may be empty
  std::vector<OpenScope> open;  // outermost first, as it is after the current event
  std::uint64_t holes = 0;      // how many pieces of its events are missing from the file so far
  std::optional<Fiber> fiber;   // the one that it is running
};

struct Event {
  EventType type = EventType::other;
  Nanos time = 0;
  const Recording* recording = nullptr;
  const Thread* thread = nullptr;  // that it happened on or is about; valid until the event after its `thread_exit`
  const Site* site = nullptr;      // never null; for `end` and `end_lost`, the site of the begin
  NameId name = 0;                 // for `end`, `end_lost`, `args` and `reading`, that of the scope
  bool name_cut = false;           // the name was longer than the recorder keeps
  Nanos begin = 0;                 // for `end` and `end_lost`, when the scope began

  // For `begin`: the event itself is in a part of the recording that is gone. The scope is known from a later chunk,
  // and has its true time but no arguments; what happened inside it before that chunk is missing. Past the depth to
  // which chunks list open scopes, it is named "tacho:unknown" and has the time of the chunk.
  // In a cut, also any event that is carried over from before the range: what followed it up to there is missing.
  bool restored = false;

  std::optional<Id> id = {};       // where the site has one, but not for an `end` or a `begin` that is only listed
  std::size_t moved = 0;           // for `fiber_enter` and `fiber_leave`, how many scopes came or went
  std::span<const Argument> args;  // without the id, and the `tid` that names `thread`; valid until the next event

  [[nodiscard]] const Argument* find(std::string_view key) const {
    for (const Argument& argument : args) {
      if (argument.key == key) return &argument;
    }
    return nullptr;
  }
};

}  // namespace tacho
