#include "analysis/summary/pools.hpp"

#include <utility>

#include "analysis/model/scope.hpp"

namespace tacho {

std::uint64_t Pools::add(const Event& event, bool counted) {
  PoolStats& pool = pools_[event.name];
  auto& [in_process, live] = in_process_[{event.recording, event.name, {}}];
  const std::uint64_t count = counted ? 1 : 0;
  const auto release = [&pool, &in_process = in_process](const Allocation& allocation) {
    for (std::uint64_t* bytes : {&pool.live_bytes, &allocation.scope->live_bytes, &in_process})
      *bytes -= allocation.size;
    --pool.live_allocations;
  };
  if (event.site->form == EventForm::free_all) {
    for (const auto& [key, allocation] : live) release(allocation);
    pool.frees += count * live.size();
    live = {};
    return in_process;
  }
  // As with malloc() and free(), a null pointer is no allocation. In a pool of offsets, it is one like any other.
  if (event.id == Id() && !event.site->fields.empty() && event.site->fields.front().type == FieldType::pointer) {
    return in_process;
  }

  // An allocation at a live address replaces it, as after realloc() or an arena's reset.
  const std::optional<Allocation> earlier = extract(live, LinkKey(event));
  if (earlier) release(*earlier);
  if (event.type == EventType::free) {
    (earlier ? pool.frees : pool.unmatched_frees) += count;
    return in_process;
  }

  const auto size = static_cast<std::uint64_t>(event.amount(Field::size));
  const std::vector<OpenScope>& open = event.thread->open;
  PoolUse& scope = pool.scopes[open.empty() ? std::nullopt : std::optional(open.back().name)];
  live[LinkKey(event)] = {size, &scope};
  ++pool.live_allocations;
  for (PoolUse* use : {static_cast<PoolUse*>(&pool), &scope}) {
    use->allocations += count;
    use->bytes += count * size;
    use->live_bytes += size;
  }
  if (pool.live_bytes - pool.left_by_earlier_groups > pool.peak_bytes) {
    pool.peak_bytes = pool.live_bytes - pool.left_by_earlier_groups;
    pool.peak_time = event.time;
  }
  return in_process += size;
}

void Pools::end_group(const TraceReader& reader) {
  for (const auto& [key, live] : in_process_) {
    const Recording& recording = *key.recording;
    if (recording.lacks_start() || reader.interruptions(recording) > 0) pools_[key.name].live_is_known = false;
    pools_[key.name].left_by_earlier_groups += live.bytes;
  }
  in_process_.clear();
}

}  // namespace tacho
