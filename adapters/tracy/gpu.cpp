// GPU zones. Bindings make their own queries: a zone's begin and end each name one, whose timestamp comes later. This
// file matches those to the slots of a queue. It also has what the OpenGL and Vulkan headers need of the library.
#include <client/TachoTracyGpu.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "adapters/tracy/events.hpp"
#include "adapters/tracy/locations.hpp"

using namespace tacho::tracy_adapter;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

namespace {

// A query's id has 16 bits, and a zone takes two.
constexpr std::uint32_t kMostPendingZones = 1U << 15;

// It keeps its slot until both of its queries have been answered or reused.
struct BindingZone {
  BindingZone(tacho_queue* queue, std::uint32_t slot) : queue(queue), slot(slot) {}
  BindingZone(const BindingZone&) = delete;
  BindingZone& operator=(const BindingZone&) = delete;
  ~BindingZone() { tacho_queue_release(queue, slot); }

  tacho_queue* queue;
  std::uint32_t slot;
  std::array<std::optional<std::uint64_t>, 2> ticks;  // of its begin and end
};

struct GpuContext {
  struct Query {
    std::shared_ptr<BindingZone> zone;
    bool is_end = false;
  };

  explicit GpuContext(const ___tracy_gpu_new_context_data& data)
      : queue({NumberedKey("gpu", data.context).c_str(), kMostPendingZones, data.period, 0, false}) {
    synchronize(data.gpuTime);
  }

  void synchronize(std::int64_t tick) const {
    const std::int64_t now = tacho_now();
    queue.calibrate(static_cast<std::uint64_t>(tick), now, now);
  }

  tacho::Queue queue;
  std::unordered_map<const void*, std::vector<std::shared_ptr<BindingZone>>> open;  // by thread
  std::unordered_map<std::uint16_t, Query> queries;
};

struct GpuContexts {
  std::mutex mutex;
  std::array<std::unique_ptr<GpuContext>, 256> by_id;
};

// The contexts are never destroyed, since threads may outlive main().
GpuContexts& all_contexts() {
  static auto* const kContexts = new GpuContexts;
  return *kContexts;
}

template <class Use>
void with_context(std::uint8_t id, const Use& use) {
  const std::lock_guard held(all_contexts().mutex);
  if (all_contexts().by_id[id]) use(*all_contexts().by_id[id]);
}

// Its address also tells the threads apart.
constinit thread_local void* opengl_queue = nullptr;

std::uint32_t begin_on_queue(tacho_queue* queue, const LocationKey& key) {
  static constinit tacho_detail_site nowhere{0, 0, TACHO_KIND_SPAN, 0, 0, "", "", ""};
  if (!tacho_detail_on()) return TACHO_NO_SLOT;
  Location* location = find_or_add_location({LocationKey::Use::gpu_zone, {}, key.function, key.file, key.line});
  tacho_detail_site* site = location != nullptr ? &location->site : &nowhere;
  const std::string_view name = key.name.empty() ? key.function : key.name;
  const tacho_detail_event event{{name.data(), name.size()}, nullptr, nullptr, 0, TACHO_DETAIL_DYNAMIC_NAME};
  return tacho_detail_admitted(site, nullptr) ? tacho_detail_queue_begin(queue, site, &event) : TACHO_NO_SLOT;
}

void begin_zone(std::uint8_t id, std::uint16_t query, std::optional<LocationKey> key) {
  with_context(id, [&](GpuContext& context) {
    const auto zone =
        std::make_shared<BindingZone>(context.queue, key ? begin_on_queue(context.queue, *key) : TACHO_NO_SLOT);
    context.open[&opengl_queue].push_back(zone);
    context.queries[query] = {zone, false};
  });
}

}  // namespace

void tacho_tracy_name_queue(tacho_queue* queue) {
  static constinit std::atomic<unsigned> named = 0;
  tacho_queue_rename(queue, tacho_dynamic(NumberedKey("gpu", named++).c_str()));
}

void** tacho_tracy_opengl_queue() { return &opengl_queue; }

std::uint32_t tacho_tracy_queue_begin(tacho_queue* queue, tacho_text name, tacho_text function, tacho_text file,
                                      std::uint32_t line) {
  return begin_on_queue(queue,
                        {.name = view_of(name), .function = view_of(function), .file = view_of(file), .line = line});
}

void ___tracy_emit_gpu_new_context(___tracy_gpu_new_context_data data) {
  const std::lock_guard held(all_contexts().mutex);
  all_contexts().by_id[data.context] = std::make_unique<GpuContext>(data);
}

void ___tracy_emit_gpu_context_name(___tracy_gpu_context_name_data data) {
  with_context(data.context, [&](GpuContext& context) { context.queue.rename({data.name, data.len}); });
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
    auto open = context.open.find(&opengl_queue);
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
    BindingZone& zone = *query.mapped().zone;
    zone.ticks[query.mapped().is_end ? 1 : 0] = static_cast<std::uint64_t>(data.gpuTime);
    const auto [begin, end] = zone.ticks;
    if (begin && end) context.queue.resolve(zone.slot, *begin, *end);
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
