// An event as the reader delivers it. All text is the recorded bytes, which need not be UTF-8.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/read/argument.hpp"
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
  queue_submit,
  queue_drop,
  queue_clock,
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
  kernel,     // these three have no thread: TraceReader::thread_of() gives that of their `tid`
  sample,
  stack,
  samples_throttled,
  thread_exit,  // the thread's last event; its open scopes stay unfinished. Threads alive at the end have none.
  crash,        // the details are in Recording::crash
  other,        // from a later release: Site::type_name says what it is
};

// Whether a program makes such events, and so had a CPU at their time.
constexpr bool is_program_event(EventType type) {
  return type <= EventType::fiber_leave && type != EventType::end_lost;
}

// A stored type that the reader delivers as a special case of another, so that most code need not tell them apart.
enum class EventForm : std::uint8_t {
  usual,
  rename,     // an `args` whose name is the scope's from now on. In most cases the begin has that name already.
  frame_end,  // a `frame` that starts no other
  free_all,   // a `free` of all that is in its pool; it has no id
};

class Redaction;

struct SiteField {
  std::string name;
  FieldType type{};
  Field field = Field::none;
  bool is_withheld = false;
};

// Equal sites are one object, which lives as long as the Trace.
struct Site {
  EventType type = EventType::other;
  std::string type_name;
  std::uint32_t flags = 0;  // SiteFlags of formats/site.hpp
  NameId name = 0;          // its text is empty where each event has its own
  bool has_id = false;      // its first argument is an Id. A begin with one is work for an async span.
  bool is_idle = false;
  std::string category;
  std::string unit;
  std::string file;
  std::string function;
  std::uint32_t line = 0;
  std::string detail;
  std::vector<SiteField> fields;
  std::string_view entry;  // as it is stored; empty for an event that the reader makes up
  EventForm form = EventForm::usual;
  std::uint32_t number = 0;              // counts the trace's sites from 0
  const Redaction* redaction = nullptr;  // if there is one; `entry` then has the types that the values read as
};

// What users see an event as, such as "begin" or "counter".
std::string_view type_name(EventType type, const Site& site);

// The first arguments of a `span`: its track, its begin and its end.
constexpr std::size_t kSpanFields = 3;

// The id that a span shares with its `queue_submit`, if it came through a queue. It follows those arguments.
inline const Argument* submission_of(std::span<const Argument> span_args) {
  return span_args.size() > kSpanFields && span_args[kSpanFields].key == "#submission" ? &span_args[kSpanFields]
                                                                                       : nullptr;
}

// The arguments of a span that the program gave.
inline std::span<const Argument> given_arguments(std::span<const Argument> span_args) {
  return span_args.subspan(std::min(span_args.size(), kSpanFields + (submission_of(span_args) != nullptr ? 1 : 0)));
}

struct OpenScope {
  const Site* site = nullptr;
  NameId name = 0;
  // A small number that no other open scope has, and that stays the same when a fiber takes the scope to another
  // thread. Whatever is kept about open scopes can therefore be an array.
  std::uint32_t slot = 0;
  Nanos begin = 0;
};

// Where an event is stored in its recording.
struct EventPosition {
  std::uint64_t stream = 0;
  std::uint64_t index = 0;

  auto operator<=>(const EventPosition&) const = default;  // NOLINT(modernize-use-nullptr)
};

// A positive number that is the same for an event in every file that holds it. Those of a stream's events count up,
// from a start that looks random. Two events of any recordings are therefore very unlikely to share one.
inline std::int64_t id_of_event(const Recording& recording, EventPosition position) {
  std::uint64_t start = (recording.id ^ position.stream * 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
  start = (start ^ start >> 32) * 0xd6e8feb86659fd93;
  return static_cast<std::int64_t>((start >> 2) + (position.index & ~std::uint64_t{0} >> 3) + 1);
}

struct Fiber {
  std::uint64_t id = 0;
  NameId name = 0;       // may be the empty one
  std::size_t base = 0;  // in Thread::open, its scopes start here

  // Of the `fiber_enter` that began this turn.
  EventPosition entered = {};
  std::uint64_t breaks = 0;
};

// One life of a thread: a tid that the OS gives out again makes a new Thread.
struct Thread {
  const Recording* recording = nullptr;
  std::uint32_t tid = 0;
  std::uint64_t serial = 0;     // unique in the Trace; counts the threads of a single file from 0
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
  std::uint32_t slot = 0;          // for those, `begin`, `args` and `reading`, the scope's OpenScope::slot

  // For `begin`: the event itself is in a part of the recording that is gone. The scope is known from a later chunk,
  // and has its true time but no arguments; what happened inside it before that chunk is missing. Past the depth to
  // which chunks list open scopes, it is named "tacho:unknown" and has the time of the chunk.
  // In a cut, also any event that is carried over from before the range: what followed it up to there is missing.
  bool restored = false;

  std::optional<Id> id = {};  // where the site has one, but not for an `end` or a `begin` that is only listed
  std::span<const OpenScope> moved = {};  // for `fiber_enter` and `fiber_leave`, the scopes that came or went
  std::span<const Argument> args = {};  // without the id, and the `tid` that names `thread`; valid until the next event

  [[nodiscard]] std::string_view type_name() const { return tacho::type_name(type, *site); }

  [[nodiscard]] const Argument* find(Field field) const {
    for (const Argument& argument : args) {
      if (argument.field == field) return &argument;
    }
    return nullptr;
  }

  // Each of these is 0 or empty if the event has no such field.
  [[nodiscard]] std::uint64_t bits(Field field) const {
    const Argument* found = find(field);
    return found != nullptr ? found->bits : 0;
  }
  [[nodiscard]] std::uint32_t number(Field field) const { return static_cast<std::uint32_t>(bits(field)); }
  [[nodiscard]] std::string_view text(Field field) const {
    const Argument* found = find(field);
    return found != nullptr ? found->bytes : "";
  }
  // Whether it is a call stack that the program asked for.
  [[nodiscard]] bool is_call_stack() const {
    return type == EventType::instant && args.size() == 1 && args[0].field == Field::addresses &&
           args[0].type == FieldType::binary;
  }
  // A time or a count. A value that is too large to be one counts as absent.
  [[nodiscard]] Nanos amount(Field field) const { return bits(field) >> 62 == 0 ? static_cast<Nanos>(bits(field)) : 0; }
};

}  // namespace tacho
