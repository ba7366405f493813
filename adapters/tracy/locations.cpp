#include "adapters/tracy/locations.hpp"

#include <client/TachoTracyFunctions.h>

#include <array>
#include <cstdlib>
#include <new>

namespace tacho::tracy_adapter {
namespace {

constexpr unsigned kBucketBits = 12;
constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;

struct ConstantZone {
  const char* name;
  const char* function;
  const char* file;
  std::uint32_t line;
  Location* location;
  ConstantZone* next;
};

// A store to a bucket publishes its new first entry.
template <class Entry>
using Buckets = std::array<std::atomic<Entry*>, 1 << kBucketBits>;
constinit Buckets<Location> by_content{};
constinit Buckets<ConstantZone> by_address{};

// Room for about 20,000 locations. Only the pages in use take memory.
alignas(Location) std::array<char, 4 << 20> arena;
constinit std::atomic<std::size_t> arena_used = 0;

char* allocate(std::size_t size) {
  size = (size + alignof(Location) - 1) / alignof(Location) * alignof(Location);
  if (size > arena.size() - std::min(arena.size(), arena_used.load(std::memory_order_relaxed))) return nullptr;
  const std::size_t offset = arena_used.fetch_add(size, std::memory_order_relaxed);
  return offset + size <= arena.size() ? arena.data() + offset : nullptr;
}

// Threads that race may each add an equal entry, which does no harm.
template <class Entry>
Entry* add(std::atomic<Entry*>& bucket, Entry* entry) {
  entry->next = bucket.load();
  while (!bucket.compare_exchange_weak(entry->next, entry)) {
  }
  return entry;
}

std::atomic<Location*>& bucket_of(const LocationKey& key) {
  const std::hash<std::string_view> hash;
  return by_content[(hash(key.name) + hash(key.function) * 3 + key.line) * kOddMultiplier >> (64 - kBucketBits)];
}

std::size_t size_of_texts(const LocationKey& key) {
  return key.name.size() + key.function.size() + key.file.size() + 3;
}

LocationKey copy_to(char* room, LocationKey key) {
  for (std::string_view* text : {&key.name, &key.function, &key.file}) {
    *text = {room, text->copy(room, text->size())};
    room += text->size();
    *room++ = '\0';
  }
  return key;
}

[[gnu::noinline]] Location* add_constant_zone(std::atomic<ConstantZone*>& bucket, ConstantZone zone) {
  const auto text = [](const char* any) { return view_of(tacho_dynamic(any)); };
  zone.location = find_or_add_location({.name = text(zone.name != nullptr ? zone.name : zone.function),
                                        .function = text(zone.function),
                                        .file = text(zone.file),
                                        .line = zone.line});
  char* room = zone.location != nullptr ? allocate(sizeof zone) : nullptr;
  if (room != nullptr) add(bucket, new (room) ConstantZone(zone));
  return zone.location;
}

}  // namespace

Location* find_location(const LocationKey& key) {
  Location* location = bucket_of(key).load(std::memory_order_acquire);
  while (location != nullptr && location->key != key) location = location->next;
  return location;
}

Location* find_or_add_location(const LocationKey& key) {
  if (Location* known = find_location(key)) return known;
  char* room = allocate(sizeof(Location) + size_of_texts(key));
  if (room == nullptr) return nullptr;
  const LocationKey copy = copy_to(room + sizeof(Location), key);
  const std::uint16_t kind = key.use == LocationKey::Use::gpu_zone ? TACHO_KIND_SPAN : TACHO_KIND_BEGIN;
  return add(bucket_of(key),
             new (room) Location{{0, 0, kind, 0, key.line, "", copy.file.data(), copy.function.data()}, copy});
}

Location* find_constant_zone(const char* name, const char* function, const char* file, std::uint32_t line) {
  const std::uint64_t sum = reinterpret_cast<std::uintptr_t>(name) + reinterpret_cast<std::uintptr_t>(function) + line;
  std::atomic<ConstantZone*>& bucket = by_address[sum * kOddMultiplier >> (64 - kBucketBits)];
  for (const ConstantZone* zone = bucket.load(std::memory_order_acquire); zone != nullptr; zone = zone->next) {
    if (zone->name == name && zone->function == function && zone->file == file && zone->line == line)
      return zone->location;
  }
  return add_constant_zone(bucket, {name, function, file, line, nullptr, nullptr});
}

}  // namespace tacho::tracy_adapter

std::uint64_t ___tracy_alloc_srcloc_name(std::uint32_t line, const char* file, std::size_t file_size,
                                         const char* function, std::size_t function_size, const char* name,
                                         std::size_t name_size, std::uint32_t /*color*/) {
  using namespace tacho::tracy_adapter;  // NOLINT(google-build-using-namespace): a C function cannot be inside it
  if (!tacho_detail_on()) return 0;
  const LocationKey key{.name = view_of({name, name_size}),
                        .function = view_of({function, function_size}),
                        .file = view_of({file, file_size}),
                        .line = line};
  auto* room = static_cast<char*>(std::malloc(sizeof(AllocatedLocation) + size_of_texts(key)));
  if (room == nullptr) return 0;
  return reinterpret_cast<std::uintptr_t>(new (room) AllocatedLocation{copy_to(room + sizeof(AllocatedLocation), key)});
}

std::uint64_t ___tracy_alloc_srcloc(std::uint32_t line, const char* file, std::size_t file_size, const char* function,
                                    std::size_t function_size, std::uint32_t color) {
  return ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, nullptr, 0, color);
}
