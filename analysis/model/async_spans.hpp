// Divides the time of async spans. A span is suspended while no thread works for it. Otherwise it is in the best state
// that any of those threads is in: running, or else waiting for a CPU, or else blocked.
#pragma once

#include <functional>
#include <optional>
#include <unordered_set>
#include <vector>

#include "analysis/model/links.hpp"
#include "analysis/model/scope.hpp"

namespace tacho {

class AsyncSpans {
 public:
  // Totals of an open scope, of which only differences mean anything.
  struct Progress {
    OffCpu off;
    Nanos in_children = 0;
  };
  using ProgressOf = std::function<Progress(const Thread& thread, std::size_t depth, Nanos time)>;

  explicit AsyncSpans(ProgressOf progress_of) : progress_of_(std::move(progress_of)) {}

  // Each returns the span that is over, if any: a begin displaces one with the same name and id. `interruptions` is the
  // reader's count.
  std::optional<LooseScope> begin(const Event& event, std::uint64_t interruptions);
  std::optional<LooseScope> end(const Event& event, std::uint64_t interruptions);

  void start_work(const LinkKey& key, const Thread& thread, std::size_t depth, Nanos time);
  void stop_work(const LinkKey& key, const Thread& thread, std::size_t depth, Nanos time);
  // The state of a thread that works for it has changed.
  void advance(const LinkKey& key, Nanos time);

  // How many spans of this name have begun, and have no thread working for them.
  [[nodiscard]] std::size_t waiting(NameId name) const;

  // In the order in which they began.
  [[nodiscard]] std::vector<LooseScope> unfinished() const;

 private:
  struct Worker {
    const Thread* thread;
    std::size_t depth;
    Progress seen;
  };
  struct Span {
    std::optional<LooseScope> scope;  // work may come before the begin, and after the end
    std::uint64_t interruptions = 0;
    Nanos until = 0;
    Nanos in_children = 0;
    std::vector<Worker> workers;
  };

  void advance(Span& span, Nanos time);

  ProgressOf progress_of_;
  ByLink<Span> spans_;
  std::vector<std::size_t> ended_ = std::vector<std::size_t>(4096);  // the hashes of some recent keys
  std::unordered_set<NameId> reusing_ids_;
};

// Of a `span` event. Nothing if its times are no times, or run backwards.
std::optional<LooseScope> given_span(const Event& event);

}  // namespace tacho
