// Divides the time of async spans. A span is suspended while no thread works for it. Otherwise it is in the best state
// that any of those threads is in: running, or else waiting for a CPU, or else blocked.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <unordered_set>
#include <vector>

#include "analysis/model/scope.hpp"
#include "formats/read/links.hpp"
#include "formats/read/threads.hpp"

namespace tacho {

class AsyncSpans {
 public:
  // Totals of an open scope, of which only differences mean anything.
  struct Progress {
    OffCpu off;
    Nanos in_children = 0;
  };
  using ProgressOf = std::function<Progress(const Thread& thread, std::size_t depth, Nanos time)>;

  // Stands for a span as long as a thread works for it.
  using Handle = std::uint32_t;

  explicit AsyncSpans(ProgressOf progress_of) : progress_of_(std::move(progress_of)) {}

  // Each returns the span that is over, if any, which is valid until the next call: a begin displaces one with the same
  // name and id. `interruptions` is the reader's count, and `arguments` are those of the event that are worth keeping.
  const LooseScope* begin(const Event& event, std::span<const Argument> arguments, std::uint64_t interruptions);
  const LooseScope* end(const Event& event, std::span<const Argument> arguments, std::uint64_t interruptions);

  Handle start_work(const LinkKey& key, const Thread& thread, std::size_t depth, Nanos time);
  void stop_work(Handle handle, const Thread& thread, std::size_t depth, Nanos time);

  // The state of a thread that works for it has changed.
  void advance(Handle handle, Nanos time);

  // How many spans of this name have begun, and have no thread working for them.
  [[nodiscard]] std::size_t waiting(NameId name) const;

  // Visits the unfinished spans in the order in which they began, and forgets them.
  void finish(const std::function<void(const LooseScope&)>& visit);

 private:
  struct Worker {
    const Thread* thread;
    std::size_t depth;
    Progress seen;
  };

  struct Span {
    LinkKey key;
    const Site* site = nullptr;  // null unless it is open: work may come before the begin, and after the end
    Nanos begin = 0;
    bool restored = false;
    Origin origin;
    std::uint64_t interruptions = 0;
    Nanos until = 0;
    Nanos in_children = 0;
    OffCpu off;
    std::vector<Worker> workers;
    HeldArguments arguments;
  };

  Handle find_or_add(const LinkKey& key);
  void remove_if_unused(Handle handle);
  LooseScope& close(Span& span);

  ProgressOf progress_of_;
  ByLink<Handle> handles_;
  SlotNumbers free_handles_;
  std::deque<Span> spans_;  // by handle
  LooseScope closed_;
  HeldArguments closed_arguments_;
  std::vector<std::size_t> ended_ = std::vector<std::size_t>(4096);  // the hashes of some recent keys
  std::unordered_set<NameId> reusing_ids_;
};

// Of a `span` event. Nothing if its times are no times, or run backwards.
std::optional<TimeRange> given_times(const Event& event);
std::optional<LooseScope> given_span(const Event& event);

}  // namespace tacho
