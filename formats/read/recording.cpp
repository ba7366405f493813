#include "formats/read/recording.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"

namespace tacho {
namespace {

constexpr std::array<std::string_view, 7> kEndingNames = {"unknown",  "exit",    "signal", "killed",
                                                          "snapshot", "running", "other"};

EndingKind ending_named(std::string_view name) {
  if (name.empty()) return EndingKind::unknown;
  return static_cast<EndingKind>(std::find(kEndingNames.begin() + 1, kEndingNames.end() - 1, name) -
                                 kEndingNames.begin());
}

// The strings of a record after its name. Missing ones are empty.
class RecordStrings {
 public:
  explicit RecordStrings(ByteReader& in) : in_(in), left_(in.varint(in.left())) {}
  RecordStrings(const RecordStrings&) = delete;
  RecordStrings& operator=(const RecordStrings&) = delete;
  ~RecordStrings() {
    while (left_ > 0) text();
  }

  std::string text() {
    if (left_ == 0) return {};
    --left_;
    return std::string(in_.string());
  }

  template <class Number>
  std::optional<Number> maybe() {
    const std::string digits = text();
    if (digits.empty()) return std::nullopt;
    Number number{};
    if (!parse_number(digits, number)) in_.fail();
    return number;
  }

  std::optional<Nanos> time() {
    const std::optional<Nanos> time = maybe<Nanos>();
    if (static_cast<std::uint64_t>(time.value_or(0)) > kMaxTime) in_.fail();
    return time;
  }

  template <class Number>
  void into(Number& number) {
    number = maybe<Number>().value_or(0);
  }

  // A number that may not pass `most`.
  std::uint64_t up_to(std::uint64_t most) {
    const std::uint64_t number = maybe<std::uint64_t>().value_or(0);
    if (number <= most) return number;
    in_.fail();
    return 0;
  }

  [[nodiscard]] std::uint64_t left() const { return in_.ok() ? left_ : 0; }

 private:
  ByteReader& in_;
  std::uint64_t left_;
};

void read_symbols(RecordStrings& in, Recording& to) {
  const ModuleKey module{in.text(), in.text()};
  std::vector<std::string> texts(1 + in.up_to(in.left()));
  for (std::string& text : std::span(texts).subspan(1)) text = in.text();

  // A long text that is used many times must not exhaust the memory.
  constexpr std::size_t kMostBytes = 16 * kMaxChunkBytes;
  std::size_t bytes = 0;
  const auto next_text = [&] {
    const std::string& text = texts[in.up_to(texts.size() - 1)];
    return (bytes += text.size()) <= kMostBytes ? text : std::string();
  };
  ModuleSymbols symbols;
  while (in.left() > 0) {
    const std::uint64_t address = in.maybe<std::uint64_t>().value_or(0);
    std::vector<Symbol> found;
    for (std::uint64_t count = in.up_to(in.left()); count > 0 && in.left() > 0; --count) {
      found.push_back({next_text(), next_text(), in.maybe<int>().value_or(0), count > 1});
    }
    if (!found.empty()) symbols[address] = std::move(found);
  }
  to.symbols[module] = std::make_shared<const ModuleSymbols>(std::move(symbols));
}

struct RecordReader {
  std::string_view name;
  void (*read)(RecordStrings&, Recording&);
};

constexpr std::array<RecordReader, 24> kRecords = {{
    {"process",
     [](RecordStrings& in, Recording& to) {
       in.into(to.os_pid);
       to.pid = to.os_pid;
       to.program = in.text();
       to.host = in.text();
       to.system = in.text();
     }},
    {"boot", [](RecordStrings& in, Recording& to) { to.boot = in.text(); }},
    {"start",
     [](RecordStrings& in, Recording& to) {
       to.start = in.time().value_or(0);
       in.into(to.start_wall);
     }},
    {"clock",
     [](RecordStrings& in, Recording& to) {
       to.clock = in.text();
       to.counter = in.text();
     }},
    {"mode", [](RecordStrings& in, Recording& to) { to.mode = in.text(); }},
    {"buffer", [](RecordStrings& in, Recording& to) { to.buffer_path = in.text(); }},
    {"source",
     [](RecordStrings& in, Recording& to) {
       Source source{in.text(), in.text() == "1", in.text()};
       std::erase_if(to.sources, [&](const Source& earlier) { return earlier.name == source.name; });
       to.sources.push_back(std::move(source));
     }},
    {"thread_times",
     [](RecordStrings& in, Recording& to) {
       to.thread_times = ThreadTimes{in.text() == "split", in.time().value_or(0)};
     }},
    {"late_switches", [](RecordStrings& /*in*/, Recording& to) { to.late_switches = true; }},
    {"metadata",
     [](RecordStrings& in, Recording& to) {
       std::string key = in.text();
       to.metadata.emplace_back(std::move(key), in.text());
     }},
    {"note", [](RecordStrings& in, Recording& to) { to.notes.push_back(in.text()); }},
    {"module",
     [](RecordStrings& in, Recording& to) {
       LoadedModule& module = to.modules.emplace_back();
       module.path = in.text();
       module.build_id = in.text();
       for (std::uint64_t* number : {&module.begin, &module.end, &module.bias}) in.into(*number);
       module.loaded = in.time().value_or(0);
       module.pdb = in.text();
       module.guid = in.text();
       in.into(module.age);
     }},
    {"jit",
     [](RecordStrings& in, Recording& to) {
       JitFunction& function = to.jit_functions.emplace_back();
       function.name = in.text();
       in.into(function.begin);
       in.into(function.end);
       function.loaded = in.time().value_or(0);
     }},
    {"symbols", read_symbols},
    {"derived",
     [](RecordStrings& in, Recording& to) {
       to.derived.push_back(DerivedCounter{in.text(), in.text(), in.text(), in.text(), in.text(), in.text()});
     }},
    {"syscall",
     [](RecordStrings& in, Recording& to) {
       const std::int64_t number = in.maybe<std::int64_t>().value_or(-1);
       to.system_calls[number] = in.text();
     }},
    {"chunks",
     [](RecordStrings& in, Recording& to) {
       in.into(to.first_sequence);
       in.into(to.next_sequence);
     }},
    {"lost", [](RecordStrings& in, Recording& to) { in.into(to.lost); }},
    {"paused", [](RecordStrings& in, Recording& to) { to.paused_since = in.time(); }},
    {"cut", [](RecordStrings& in, Recording& to) { to.uncut_start = in.time(); }},
    {"gap", [](RecordStrings& in, Recording& to) { to.gaps.push_back(in.text()); }},
    {"ending",
     [](RecordStrings& in, Recording& to) {
       to.ending = ending_named(in.text());
       to.end = in.time();
       to.ending_detail = in.text();
     }},
    {"crash",
     [](RecordStrings& in, Recording& to) {
       Crash& crash = to.crash.emplace();
       in.into(crash.signal);
       in.into(crash.code);
       crash.address = in.maybe<std::uint64_t>();
       in.into(crash.tid);
       crash.time = in.time().value_or(0);
     }},
    {"frame",
     [](RecordStrings& in, Recording& to) {
       if (!to.crash) return;
       StackFrame& frame = to.crash->stack.emplace_back();
       in.into(frame.address);
       frame.module = in.text();
       frame.build_id = in.text();
       in.into(frame.module_address);
     }},
}};

}  // namespace

bool Recording::has_source(std::string_view name) const {
  return std::ranges::any_of(sources, [name](const Source& source) { return source.available && source.name == name; });
}

std::string_view name_of(EndingKind ending) { return kEndingNames.at(static_cast<std::size_t>(ending)); }

Nanos start_of(const Recording& recording) {
  return recording.described ? recording.start : recording.first_event.value_or(0);
}

Nanos end_of(const Recording& recording) {
  return std::max({start_of(recording), recording.end.value_or(0), recording.last_event.value_or(0),
                   recording.crash ? recording.crash->time : 0});
}

Nanos kept_from(const Recording& recording) {
  return std::max(start_of(recording), recording.first_sequence > 0 ? recording.first_event.value_or(0) : 0);
}

Nanos watched_until(const Recording& recording) {
  const Nanos end = end_of(recording);
  return std::min(end, recording.paused_since.value_or(end));
}

bool read_about(std::span<const std::uint8_t> payload, Recording& recording) {
  Recording read;
  ByteReader in(payload);
  for (std::size_t records = 0; in.left() > 0; ++records) {
    if (records == 4 * kMaxListed) return false;
    RecordStrings strings(in);
    const std::string name = strings.text();
    for (const RecordReader& record : kRecords) {
      if (record.name == name) record.read(strings, read);
    }
  }
  if (!in.ok()) return false;
  if (read.crash && !read.end) read.end = read.crash->time;
  for (StackFrame& frame : read.crash ? std::span(read.crash->stack) : std::span<StackFrame>()) {
    frame.symbols = read.symbols_of({frame.module, frame.build_id});
  }
  read.id = recording.id;
  read.number = recording.number;
  read.described = true;
  read.about = as_text(payload);
  read.first_event = recording.first_event;
  read.last_event = recording.last_event;
  recording = std::move(read);
  return true;
}

}  // namespace tacho
