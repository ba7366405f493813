// Where collectors put their events.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "formats/records.hpp"
#include "formats/site.hpp"
#include "formats/time.hpp"

namespace tacho {

class EventSink {
 public:
  static constexpr std::size_t kMaxValues = 3;
  static constexpr std::size_t kMaxName = 16;

  // 0 if there is no room for it; events of such a site are dropped.
  virtual SiteId site(const SiteDescription& description) = 0;

  // A batch reaches the trace whole or not at all. Returns how many events it may have: up to `wanted`, and either at
  // least 3 (if so many are wanted) or 0, when there is no room.
  virtual std::size_t open_batch(std::size_t wanted) = 0;
  virtual void add(SiteId site, Nanos time, std::initializer_list<Word> values) = 0;
  virtual void add_named(SiteId site, Nanos time, std::string_view name, std::initializer_list<Word> values) = 0;
  // `news` is false for a batch that only says that nothing happened, and need not hurry to the file.
  virtual void close_batch(bool news) = 0;

 protected:
  ~EventSink() = default;
};

}  // namespace tacho
