// GPU zones, as bindings report them: a zone's begin and end each name a query, whose timestamp comes later. When both
// timestamps are known, the zone becomes a span on its context's track.
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "adapters/tracy/events.hpp"
#include "adapters/tracy/locations.hpp"

using namespace tacho::tracy_adapter;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

namespace {

struct GpuZone {
  Location* location = nullptr;
  std::string name;                                  // empty if the zone began while nothing recorded
  std::array<std::optional<std::int64_t>, 2> times;  // its begin and end, on the trace's clock
};

struct GpuContext {
  struct Query {
    std::shared_ptr<GpuZone> zone;
    bool is_end = false;
  };

  std::string track;
  double nanoseconds_per_tick = 1;
  std::int64_t known_tick = 0;  // with known_time, one instant on both clocks
  std::int64_t known_time = 0;
  std::unordered_map<const void*, std::vector<std::shared_ptr<GpuZone>>> open;  // by thread
  std::unordered_map<std::uint16_t, Query> queries;

  void synchronize(std::int64_t tick) {
    known_tick = tick;
    known_time = tacho_now();
  }
};

struct GpuContexts {
  std::mutex mutex;
  std::unordered_map<std::uint8_t, GpuContext> by_id;
};

// The contexts are never destroyed, since threads may outlive main().
GpuContexts& all_contexts() {
  static auto* const kContexts = new GpuContexts;
  return *kContexts;
}

template <class Use>
void with_context(std::uint8_t id, const Use& use) {
  const std::lock_guard held(all_contexts().mutex);
  use(all_contexts().by_id[id]);
}

const void* this_thread() {
  static constinit thread_local char mark = 0;
  return &mark;
}

void begin_zone(std::uint8_t id, std::uint16_t query, std::optional<LocationKey> key) {
  with_context(id, [&](GpuContext& context) {
    const auto zone = context.open[this_thread()].emplace_back(std::make_shared<GpuZone>());
    context.queries[query] = {zone, false};
    if (!key) return;
    zone->name = key->name.empty() ? key->function : key->name;
    zone->location = find_or_add_location({LocationKey::Use::gpu_zone, {}, key->function, key->file, key->line});
  });
}

void record(const GpuContext& context, const GpuZone& zone) {
  static constinit tacho_detail_site nowhere{0, 0, TACHO_KIND_SPAN, 0, 0, "", "", ""};
  if (!zone.times[0] || !zone.times[1] || zone.name.empty() || !tacho_detail_on()) return;
  const std::array args = {tacho_string("track", context.track.c_str()), tacho_int("begin", *zone.times[0]),
                           tacho_int("end", *zone.times[1])};
  const tacho_detail_event event{
      {zone.name.data(), zone.name.size()}, nullptr, args.data(), args.size(), TACHO_DETAIL_DYNAMIC_NAME};
  tacho_detail_record(zone.location != nullptr ? &zone.location->site : &nowhere, &event);
}

}  // namespace

void ___tracy_emit_gpu_new_context(___tracy_gpu_new_context_data data) {
  with_context(data.context, [&](GpuContext& context) {
    context = {};
    context.track = NumberedKey("gpu", data.context).c_str();
    context.nanoseconds_per_tick = data.period;
    context.synchronize(data.gpuTime);
  });
}

void ___tracy_emit_gpu_context_name(___tracy_gpu_context_name_data data) {
  with_context(data.context, [&](GpuContext& context) { context.track = view_of({data.name, data.len}); });
}

void ___tracy_emit_gpu_calibration(___tracy_gpu_calibration_data data) {
  ___tracy_emit_gpu_time_sync({data.gpuTime, data.context});
}

void ___tracy_emit_gpu_time_sync(___tracy_gpu_time_sync_data data) {
  with_context(data.context, [&](GpuContext& context) { context.synchronize(data.gpuTime); });
}

void ___tracy_emit_gpu_zone_begin(___tracy_gpu_zone_begin_data data) {
  const auto* location = reinterpret_cast<const ___tracy_source_location_data*>(data.srcloc);
  const auto text = [](const char* any) { return view_of(tacho_dynamic(any)); };
  begin_zone(data.context, data.queryId,
             LocationKey{.name = text(location->name),
                         .function = text(location->function),
                         .file = text(location->file),
                         .line = location->line});
}

void ___tracy_emit_gpu_zone_begin_alloc(___tracy_gpu_zone_begin_data data) {
  auto* location = reinterpret_cast<AllocatedLocation*>(data.srcloc);
  begin_zone(data.context, data.queryId, location != nullptr ? std::optional(location->key) : std::nullopt);
  std::free(location);
}

void ___tracy_emit_gpu_zone_end(___tracy_gpu_zone_end_data data) {
  with_context(data.context, [&](GpuContext& context) {
    // A zone that one thread began may be ended by another.
    auto open = context.open.find(this_thread());
    if (open == context.open.end()) open = context.open.begin();
    if (open == context.open.end()) return;
    context.queries[data.queryId] = {std::move(open->second.back()), true};
    open->second.pop_back();
    if (open->second.empty()) context.open.erase(open);
  });
}

void ___tracy_emit_gpu_time(___tracy_gpu_time_data data) {
  with_context(data.context, [&](GpuContext& context) {
    const auto query = context.queries.extract(data.queryId);
    if (!query) return;
    const double ticks = static_cast<double>(static_cast<std::int64_t>(static_cast<std::uint64_t>(data.gpuTime) -
                                                                       static_cast<std::uint64_t>(context.known_tick)));
    GpuZone& zone = *query.mapped().zone;
    zone.times[query.mapped().is_end ? 1 : 0] =
        context.known_time + static_cast<std::int64_t>(ticks * context.nanoseconds_per_tick);
    record(context, zone);
  });
}

// The lock orders all calls, so the serial forms are the same as the others.
void ___tracy_emit_gpu_zone_begin_callstack(___tracy_gpu_zone_begin_callstack_data data) {
  record_stack(data.depth, TACHO_TRACY_CALLER());
  ___tracy_emit_gpu_zone_begin({data.srcloc, data.queryId, data.context});
}
void ___tracy_emit_gpu_zone_begin_callstack_serial(___tracy_gpu_zone_begin_callstack_data data) {
  record_stack(data.depth, TACHO_TRACY_CALLER());
  ___tracy_emit_gpu_zone_begin({data.srcloc, data.queryId, data.context});
}
void ___tracy_emit_gpu_zone_begin_alloc_callstack(___tracy_gpu_zone_begin_callstack_data data) {
  record_stack(data.depth, TACHO_TRACY_CALLER());
  ___tracy_emit_gpu_zone_begin_alloc({data.srcloc, data.queryId, data.context});
}
void ___tracy_emit_gpu_zone_begin_alloc_callstack_serial(___tracy_gpu_zone_begin_callstack_data data) {
  record_stack(data.depth, TACHO_TRACY_CALLER());
  ___tracy_emit_gpu_zone_begin_alloc({data.srcloc, data.queryId, data.context});
}
void ___tracy_emit_gpu_zone_begin_serial(___tracy_gpu_zone_begin_data data) { ___tracy_emit_gpu_zone_begin(data); }
void ___tracy_emit_gpu_zone_begin_alloc_serial(___tracy_gpu_zone_begin_data data) {
  ___tracy_emit_gpu_zone_begin_alloc(data);
}
void ___tracy_emit_gpu_zone_end_serial(___tracy_gpu_zone_end_data data) { ___tracy_emit_gpu_zone_end(data); }
void ___tracy_emit_gpu_time_serial(___tracy_gpu_time_data data) { ___tracy_emit_gpu_time(data); }
void ___tracy_emit_gpu_new_context_serial(___tracy_gpu_new_context_data data) { ___tracy_emit_gpu_new_context(data); }
void ___tracy_emit_gpu_context_name_serial(___tracy_gpu_context_name_data data) {
  ___tracy_emit_gpu_context_name(data);
}
void ___tracy_emit_gpu_calibration_serial(___tracy_gpu_calibration_data data) { ___tracy_emit_gpu_calibration(data); }
void ___tracy_emit_gpu_time_sync_serial(___tracy_gpu_time_sync_data data) { ___tracy_emit_gpu_time_sync(data); }
