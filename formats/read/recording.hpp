// What a trace says of one recording of one process, apart from its events.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "formats/read/symbols.hpp"
#include "formats/time.hpp"

namespace tacho {

struct Source {
  std::string name;  // "CSWITCH", "count:cpu-time", ...
  bool available = false;
  std::string reason;
};

struct StackFrame {
  std::uint64_t address = 0;  // a return address in all frames but the first
  std::string module;         // empty outside any module
  std::string build_id;       // in hex; empty if the module has none
  std::uint64_t module_address = 0;
  std::shared_ptr<const ModuleSymbols> symbols = {};  // the module's, if the trace carries any
};

struct Crash {
  int signal = 0;
  int code = 0;
  std::optional<std::uint64_t> address;
  std::uint32_t tid = 0;
  Nanos time = 0;
  std::vector<StackFrame> stack;  // innermost first
};

struct LoadedModule {
  std::string path;
  std::string build_id;  // in hex; empty if the module has none
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t bias = 0;  // an address less this is the one that the ELF file has
  Nanos loaded = 0;
  std::string pdb = {};  // these three on Windows, where the module has a CodeView record
  std::string guid = {};
  std::uint32_t age = 0;
};

// Code that a JIT compiler made and named.
struct JitFunction {
  std::string name;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Nanos loaded = 0;
};

// A counter that has a value for each event of a tracepoint.
struct DerivedCounter {
  std::string name;
  std::string tracepoint;  // a pattern
  std::string kind;        // "absolute", "incident" or "delta"
  std::string unit;
  std::string field;  // that holds the value
  std::string regex;  // for the event's text; its first group is the value

  [[nodiscard]] bool is_amount() const { return kind != "absolute"; }
};

// What the readings of THREAD_TIMES can tell.
struct ThreadTimes {
  bool splits = false;   // preempted time is told from blocked time, and page faults are counted
  Nanos clock_tick = 0;  // if the threads' CPU clocks move only in such steps
};

// How a recording ended. It is unknown where damage took the end of the file, and `other` is of a later release.
enum class EndingKind : std::uint8_t { unknown, exit, signal, killed, snapshot, running, other };
std::string_view name_of(EndingKind ending);

// Linux's PID_MAX_LIMIT.
constexpr std::uint32_t kFirstSparePid = 1U << 22;

struct OpenedFile;

struct Recording {
  std::uint64_t id = 0;
  std::uint32_t number = 0;  // its position in its Trace
  std::uint32_t group = 0;   // that of its RecordingGroup
  bool described = false;    // false if damage took every about chunk: then only `id` and the event range are known

  std::vector<OpenedFile*> files;  // that hold it, or pieces of it
  std::string about;               // the payload of the last about chunk

  std::uint32_t pid = 0;     // unique on its machine: a pid's second user gets one from kFirstSparePid up
  std::uint32_t os_pid = 0;  // the one that the process had
  std::string program;
  std::string host;
  std::string system;  // "linux" or "windows"
  std::string boot;    // equal in recordings whose times are on one scale; may be empty
  Nanos start = 0;
  Nanos start_wall = 0;
  std::string clock;
  std::string counter;
  std::string mode;
  std::string buffer_path;
  std::vector<Source> sources;
  std::optional<ThreadTimes> thread_times;
  bool late_switches = false;  // a thread's switches are known only from its first switch event on
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<std::string> notes;
  std::vector<LoadedModule> modules;       // in the order in which they were seen
  std::vector<JitFunction> jit_functions;  // the same
  std::map<ModuleKey, std::shared_ptr<const ModuleSymbols>> symbols;
  std::vector<DerivedCounter> derived;
  std::map<std::int64_t, std::string> system_calls;

  std::uint64_t first_sequence = 0;  // above 0 where older events made room for these
  std::uint64_t next_sequence = 0;
  std::uint64_t lost = 0;  // the `lost` events add up to this, unless older chunks are gone

  std::optional<Nanos> uncut_start;  // for a range that was cut out of a recording, when that began
  std::vector<std::string> gaps;     // a sentence for each thing that a cut or a merge found to be missing

  EndingKind ending = EndingKind::unknown;
  std::string ending_detail;  // such as "stop" or "rotated"
  std::optional<Nanos> end;
  std::optional<Nanos> paused_since;  // if it ended in a pause
  std::optional<Crash> crash;
  bool read_from_buffer = false;  // the newest events came from the buffer file, which `tacho recover` would write out
  bool lacks_buffer = false;      // its process is dead, and that file cannot be read

  // Bounds of the events' times, from the chunk headers.
  std::optional<Nanos> first_event;
  std::optional<Nanos> last_event;

  [[nodiscard]] bool has_source(std::string_view name) const;

  // Null if the trace carries none for that module.
  [[nodiscard]] std::shared_ptr<const ModuleSymbols> symbols_of(const ModuleKey& module) const {
    const auto found = symbols.find(module);
    return found != symbols.end() ? found->second : nullptr;
  }

  // Whether the program recorded before the first event here, as in a ring, a rotated file or a cut.
  [[nodiscard]] bool lacks_start() const { return first_sequence > 0 || uncut_start.value_or(start) < start; }

  // Whether `lost` is all. It is not where the end of the file, a killed process's buffer or a piece is gone.
  [[nodiscard]] bool knows_losses() const { return ending != EndingKind::unknown && !lacks_buffer && gaps.empty(); }
};

// The time from which a user counts, and the last one at which anything was recorded.
Nanos start_of(const Recording& recording);
Nanos end_of(const Recording& recording);
// The start, or the first event where older ones have made room.
Nanos kept_from(const Recording& recording);
// The end, but no later than a pause in which it ended: a frame or a span may end unseen in one.
Nanos watched_until(const Recording& recording);

// Replaces what an about chunk describes. Returns false, with `recording` unchanged, if the payload is malformed.
bool read_about(std::span<const std::uint8_t> payload, Recording& recording);

}  // namespace tacho
