// Gives a trace's kernel events their fields, pairs up system calls, and derives gator's counters.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/read/trace_reader.hpp"

namespace tacho {

struct DerivedValue {
  const DerivedCounter* counter;
  Argument value;
};

struct KernelEvent {
  KernelOwner owner = KernelOwner::machine;
  std::uint32_t tid = 0;         // 0 if the event belongs to no task, or the id is unknown
  std::uint32_t kernel_tid = 0;  // of the task that was running, as the kernel numbers them
  std::uint32_t cpu = 0;
  std::string_view comm;  // that task's name, if it is another process's
  std::vector<Argument> args;

  std::string_view system_call;   // for the entry to one and the return from it; valid as long as the decoder
  std::optional<Nanos> duration;  // for a return whose entry was seen
  std::optional<std::int64_t> result;

  std::vector<DerivedValue> derived;

  [[nodiscard]] const Argument* find(std::string_view key) const;
};

class KernelDecoder {
 public:
  explicit KernelDecoder(const TraceReader& reader);
  ~KernelDecoder();

  // Call it for each `kernel` event in turn. The result is valid until the reader's next event.
  const KernelEvent& decode(const Event& event);

  // Whether the counter's tracepoint has had events, but none of them gave it a value.
  [[nodiscard]] bool never_fits(const DerivedCounter& counter) const;
  // A sentence for each such counter.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  struct Rule;
  struct Kind;
  struct Call {
    std::string_view name;
    Nanos entered;
  };

  Kind& kind_of(const Event& event);
  void follow_system_call(const Event& event, const Kind& kind);

  const TraceReader& reader_;
  std::uint64_t breaks_ = 0;
  KernelEvent decoded_;
  std::map<std::pair<const Recording*, const Site*>, std::unique_ptr<Kind>> kinds_;
  std::map<std::tuple<const Recording*, std::uint32_t, bool>, Call> calls_;  // by task, and whether they are raw ones
  std::unordered_map<std::int64_t, std::string> unnamed_calls_;
};

}  // namespace tacho
