// Finds Tacho's site for a source location that a program gives at run time.
//
// The tables only grow, take no lock and do not use the heap, so a zone may begin in an allocator, in a signal handler
// or after a fork. When they are full, new zones keep their names and lose their files and lines.
#pragma once

#include <tacho/tacho.h>

#include <atomic>
#include <cstdint>
#include <string_view>

namespace tacho::tracy_adapter {

struct LocationKey {
  enum class Use : std::uint8_t { zone, zone_with_own_name, gpu_zone, plot };

  Use use = Use::zone;
  std::string_view name = {};
  std::string_view function = {};
  std::string_view file = {};
  std::uint32_t line = 0;

  bool operator==(const LocationKey&) const = default;
};

struct Location {
  tacho_detail_site site;
  LocationKey key;                       // its texts are copies that end with a NUL
  std::atomic<std::int32_t> format = 0;  // of a plot
  Location* next = nullptr;              // in its bucket
};

// find_location() returns null if there is no such location; find_or_add_location() only if the table is full.
Location* find_location(const LocationKey& key);
Location* find_or_add_location(const LocationKey& key);

// Like find_or_add_location(), for a zone whose strings are constants. After the first call it compares only addresses.
Location* find_constant_zone(const char* name, const char* function, const char* file, std::uint32_t line);

inline std::string_view view_of(tacho_text text) {
  if (text.data == nullptr) return {};
  return text.size == TACHO_UNTIL_NUL ? std::string_view(text.data) : std::string_view(text.data, text.size);
}

// What ___tracy_alloc_srcloc() returns. Its texts follow it, and the zone that uses it frees it.
struct AllocatedLocation {
  LocationKey key;
};

}  // namespace tacho::tracy_adapter
