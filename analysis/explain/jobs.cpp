#include "analysis/explain/jobs.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tacho {
namespace {

// A probe may cover the whole trace, and memory must not follow its length.
constexpr std::size_t kMostJobs = 200'000;

}  // namespace

Jobs::Pending Jobs::step(const Event& event) {
  const Thread& thread = *event.thread;
  auto job = std::make_shared<Job>(Job{reader_.trace().label(event.name), event.id.value_or(Id()), Actor::of(thread)});
  job->begin = job->step = event.time;
  const Pending before = std::exchange(latest_[LinkKey(event)], job);
  if (before && event.type != EventType::flow_begin) {
    before->taken_by = job->actor;
    job->started_by = before->started_by.value_or(before->actor);
    job->submitted = before->step;
  }
  if (event.type == EventType::flow_end) latest_.erase(LinkKey(event));
  if (!thread.open.empty()) {
    job->scope = reader_.trace().label(thread.open.back().name);
    if (thread.open.back().begin >= job->submitted.value_or(0)) job->begin = thread.open.back().begin;
  }
  return job;
}

void Jobs::end(Pending& job, Nanos time) {
  if (!job) return;
  job->end = time;
  if (wants_end_(time) || wants_end_(job->step)) {
    has_dropped_any_ |= kept_.size() == kMostJobs;
    if (!has_dropped_any_) kept_.push_back(job);
  }
  job.reset();
}

std::vector<Job> Jobs::finish() const {
  std::vector<Job> jobs;
  jobs.reserve(kept_.size());
  for (const Pending& job : kept_) jobs.push_back(*job);
  return jobs;
}

const Job* awaited_job(const std::vector<Job>& jobs, const Cell& wait) {
  // A wait that polls is many short stretches.
  const bool polls = wait.longest.time < wait.time / 3;
  const Nanos from = polls ? wait.from : wait.longest.from;
  const Nanos to = polls ? wait.to : wait.longest.to;
  const Actor& waiter = wait.longest.actor;
  const bool spins = wait.kind == TimeKind::running;

  const Job* best = nullptr;
  Nanos nearest = 0;
  for (const Job& job : jobs) {
    const bool hands_over = job.taken_by && job.taken_by->is(waiter);
    if (job.actor.is(waiter) || !(hands_over || (job.started_by && job.started_by->is(waiter)))) continue;
    if (job.end <= from || job.begin > to) continue;
    const Nanos distance = std::min(std::abs(job.end - to), hands_over ? std::abs(job.step - to) : to - from);
    // The waiter may take the CPU from the job that woke it, before that one's scope has ended.
    const Nanos tolerance = (to - from) / (spins ? 50 : job.end > to ? 2 : 8);
    if (distance > tolerance || (best != nullptr && distance >= nearest)) continue;
    best = &job;
    nearest = distance;
  }
  return best;
}

}  // namespace tacho
