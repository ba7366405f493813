#include "analysis/explain/waits.hpp"

#include <algorithm>
#include <utility>

#include "analysis/explain/jobs.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostActivities = 3;
constexpr std::size_t kLongestChain = 3;

// The threads of a pool share a name, and are one rival.
std::vector<Cell> pooled(std::vector<Cell> cells) {
  std::vector<Cell> pools;
  for (Cell& cell : cells) {
    const std::string& name = cell.longest.actor.thread_name;
    const auto pool = std::ranges::find_if(
        pools, [&](const Cell& any) { return any.scope == cell.scope && any.longest.actor.thread_name == name; });
    if (pool == pools.end() || name.empty()) {
      pools.push_back(std::move(cell));
    } else {
      pool->time += cell.time;
      ++pool->threads;
    }
  }
  std::ranges::stable_sort(pools, std::greater(), &Cell::time);
  return pools;
}

struct Lead {
  Link link;
  std::optional<Probe> probe = {};
};

// The thread that held the mutex for the longest part of the stall.
Lead holder_in(const Stall& stall) {
  Lead lead{{.relation = Link::Relation::lock_holder,
             .name = hex(stall.object_id),
             .others = stall.holds.size(),
             .is_plain_mutex = true}};
  for (auto hold = stall.holds.begin(); hold != stall.holds.end(); ++hold) {
    const Nanos from = std::max(hold->from, stall.from);
    const Nanos to = hold + 1 == stall.holds.end() ? stall.to : std::min(hold[1].from, stall.to);
    if (lead.probe && to - from <= lead.link.waited) continue;
    lead.probe = {.actor = {stall.recording, hold->tid, {}, hold->thread_name}, .from = from, .to = std::max(from, to)};
    lead.link.actor = lead.probe->actor;
    lead.link.waited = lead.probe->to - from;
  }
  return lead;
}

Lead joined_thread_in(const Stall& stall) {
  const Actor thread{stall.recording, stall.awaited_tid().value_or(0)};
  return {{.relation = Link::Relation::joined, .actor = thread, .waited = stall.duration()},
          Probe{.actor = thread, .from = stall.from, .to = stall.to}};
}

std::optional<Lead> other_side(const Cell& cell, const std::vector<Job>& jobs) {
  using enum Link::Relation;
  const Stretch& wait = cell.longest;
  const auto watch = [&](const Actor& actor) { return Probe{.actor = actor, .from = wait.from, .to = wait.to}; };
  if (cell.kind == TimeKind::lock) {
    if (!wait.lock) return std::nullopt;
    const HeldBy& held = *wait.lock;
    Lead lead{{.relation = lock_holder,
               .actor = held.holder,
               .name = held.lock,
               .scope = held.scope,
               .others = held.holds,
               .waited = held.to - held.from}};
    if (held.holder) lead.probe = {.actor = *held.holder, .from = held.from, .to = held.to};
    return lead;
  }
  if (cell.kind == TimeKind::preempted) {
    if (!wait.cpu) return std::nullopt;
    const Actor thread{wait.actor.recording, wait.actor.tid};
    return Lead{
        {.relation = cpu, .name = wait.other_task, .cpu = wait.cpu, .waited = wait.time},
        Probe{.target = Probe::Target::cpu, .actor = thread, .from = wait.from, .to = wait.to, .cpu = *wait.cpu}};
  }
  if (cell.kind == TimeKind::tracer || cell.kind == TimeKind::throttled) return std::nullopt;

  const Stall* stall = cell.stalls.empty() ? nullptr : &cell.stalls.front().longest;
  if (stall != nullptr && !stall->holds.empty()) return holder_in(*stall);
  const Job* late = awaited_job(jobs, cell);
  if (late != nullptr && (cell.kind != TimeKind::blocked || !wait.other || wait.other->tid == late->actor.tid)) {
    // While the job was queued, its thread was doing something else.
    const Nanos from = std::max(cell.from, std::min(late->submitted.value_or(late->begin), late->begin));
    const Actor thread{late->actor.recording, late->actor.tid, {}, late->actor.thread_name};
    const bool ran_on_fiber = late->actor.fiber && late->begin - from < late->end - late->begin;
    return Lead{{.relation = job,
                 .actor = late->actor,
                 .name = late->flow,
                 .scope = late->scope,
                 .job = *late,
                 .waited = cell.time},
                Probe{.actor = ran_on_fiber ? late->actor : thread,
                      .from = ran_on_fiber ? std::max(from, late->begin) : from,
                      .to = std::min(late->end, cell.to)}};
  }
  if (stall != nullptr && stall->awaited_tid()) return joined_thread_in(*stall);
  const Link::Relation relation = cell.kind != TimeKind::suspended ? waker : wait.ended_by_other ? finisher : resumer;
  if (!wait.other && wait.other_task.empty()) return std::nullopt;
  Lead lead{{.relation = relation,
             .actor = wait.other,
             .name = wait.other_task,
             .others = wait.queued_before,
             .waited = wait.time}};
  if (wait.other) lead.probe = watch(*wait.other);
  return lead;
}

bool comes_back(const Cause& cause, const Link& link) {
  const auto is_lock = [](const Link& any) {
    return any.relation == Link::Relation::lock_holder || any.relation == Link::Relation::joined;
  };
  if (!is_lock(link) || !link.actor || !std::ranges::all_of(cause.chain, is_lock)) return false;
  return link.actor->is(cause.cell.longest.actor) ||
         std::ranges::any_of(cause.chain, [&](const Link& any) { return any.actor && any.actor->is(*link.actor); });
}

}  // namespace

// Each pass takes every chain one link further.
void follow_waits(Trace& trace, std::vector<Explanation>& slowest, std::vector<Job> jobs) {
  std::vector<std::pair<Cause*, Cell>> waits;
  for (Explanation& each : slowest) {
    for (Cause& cause : each.causes) waits.emplace_back(&cause, cause.cell);
  }
  for (std::size_t length = 0; length < kLongestChain; ++length) {
    std::vector<Probe> probes;
    std::vector<Cause*> probed;
    for (const auto& [cause, cell] : std::exchange(waits, {})) {
      const std::optional<Lead> lead = other_side(cell, jobs);
      if (!lead) continue;
      cause->deadlock = comes_back(*cause, lead->link);
      cause->chain.push_back(lead->link);
      if (!lead->probe || cause->deadlock) continue;
      probes.push_back(*lead->probe);
      probed.push_back(cause);
    }
    if (probes.empty()) return;
    Breakdowns breakdowns = take_breakdowns(trace, probes);
    jobs = std::move(breakdowns.jobs);
    for (std::size_t i = 0; i < probes.size(); ++i) {
      Link& link = probed[i]->chain.back();
      std::vector<Cell>& cells = breakdowns.of_probes[i].cells;
      // A holder may have ended by the time that its waiter runs.
      if (link.actor && link.actor->thread_name.empty() && !cells.empty())
        link.actor->thread_name = cells.front().longest.actor.thread_name;
      if (link.relation == Link::Relation::cpu) {
        for (const Cell& cell : cells) link.in_trace += cell.time;
        cells = pooled(std::move(cells));
      }
      std::erase_if(cells, [&](const Cell& cell) { return cell.time < link.waited / 20; });
      cells.resize(std::min(cells.size(), kMostActivities));
      link.meanwhile = std::move(cells);
      if (!link.meanwhile.empty() && link.meanwhile.front().kind != TimeKind::running &&
          2 * link.meanwhile.front().time > link.waited) {
        waits.emplace_back(probed[i], link.meanwhile.front());
      }
    }
  }
}

}  // namespace tacho
