// Follows flows from scope to scope, and keeps the jobs that someone may have been waiting for.
#pragma once

#include <functional>
#include <memory>

#include "analysis/explain/breakdown.hpp"
#include "formats/read/links.hpp"

namespace tacho {

class Jobs {
 public:
  using Pending = std::shared_ptr<Job>;

  Jobs(const TraceReader& reader, std::function<bool(Nanos)> wants_end)
      : reader_(reader), wants_end_(std::move(wants_end)) {}

  static bool follows(const Event& event) {
    return event.id && event.type >= EventType::flow_begin && event.type <= EventType::flow_end;
  }

  // The caller ends the job when its scope ends, or takes another flow's step.
  Pending step(const Event& event);
  void end(Pending& job, Nanos time);

  [[nodiscard]] std::vector<Job> finish() const;
  [[nodiscard]] bool has_dropped_any() const { return has_dropped_any_; }

 private:
  const TraceReader& reader_;
  std::function<bool(Nanos)> wants_end_;
  ByLink<Pending> latest_;
  std::vector<Pending> kept_;
  bool has_dropped_any_ = false;
};

// The job whose end ended a wait, if there is one. It must be linked to the waiter by its flow.
const Job* awaited_job(const std::vector<Job>& jobs, const Cell& wait);

}  // namespace tacho
