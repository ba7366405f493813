#include "sdk/buffer/site_table.hpp"

#include <algorithm>

#include "formats/crc32.hpp"

namespace tacho {
namespace {

std::span<SiteId> ids_in(const Mapping& slots) {
  return {reinterpret_cast<SiteId*>(slots.data()), slots.size() / sizeof(SiteId)};
}

}  // namespace

SiteId* SiteTable::slot_for(Bytes entry, const Mapping& slots) const {
  const std::span<SiteId> ids = ids_in(slots);
  for (std::size_t at = crc32(entry);; ++at) {
    SiteId& id = ids[at % ids.size()];
    if (id == 0 || std::ranges::equal(storage_.buffer().site(id), entry)) return &id;
  }
}

bool SiteTable::make_room() {
  if (!entry_) entry_ = Mapping::anonymous(storage_.buffer().layout().max_event_bytes);
  if (2 * count_ >= ids_in(slots_).size()) {
    Mapping larger = Mapping::anonymous(std::max(4 * slots_.size(), page_size()));
    if (!larger) return false;
    for (const SiteId id : ids_in(slots_)) {
      if (id != 0) *slot_for(storage_.buffer().site(id), larger) = id;
    }
    slots_ = std::move(larger);
  }
  return static_cast<bool>(entry_);
}

SiteId SiteTable::add(const SiteDescription& description) {
  const TimedLock held(mutex_);
  if (!held || !make_room()) return 0;
  ByteWriter entry(entry_.bytes());
  description.encode(entry);
  if (!entry.ok()) return 0;

  SiteId& id = *slot_for(entry.written(), slots_);
  const std::size_t size = storage_.buffer().sites_size_with(entry.size());
  if (id == 0 && size <= storage_.site_capacity() && storage_.reserve(Storage::kSites, size)) {
    id = storage_.buffer().add_site(entry.written());
    ++count_;
  }
  return id;
}

}  // namespace tacho
