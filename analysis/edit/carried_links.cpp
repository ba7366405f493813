#include "analysis/edit/carried_links.hpp"

#include "formats/site.hpp"

namespace tacho {

CarriedLinks::Key CarriedLinks::key_of(const StoredEvent& event) {
  const Site& site = *event.site;
  const Id id = Id::of(event.fields.front());
  const NameId name = (site.flags & kNamedByEvent) != 0 ? names_.with_text(site.name, event.name.bytes) : site.name;
  return {categories_.resolve(site.type, name, nullptr, id), id.low, id.high};
}

void CarriedLinks::add(const std::shared_ptr<const CarriedStream>& stream, std::optional<std::uint64_t> fiber,
                       const std::shared_ptr<const LockingStay>& stay, const StoredEvent& event) {
  if (event.fields.empty()) return;
  const Holder holder{fiber.has_value(), fiber.value_or(stream->id)};
  const auto carried = [&] { return CarriedEvent{stream, stream->next_index, HeldEvent(event)}; };
  switch (event.site->type) {
    case EventType::async_begin:
    case EventType::flow_begin: {
      const Key key = key_of(event);
      open_.erase(key);
      open_.emplace(key, Opened{holder, carried()});
      break;
    }
    case EventType::async_end:
    case EventType::flow_end:
      open_.erase(key_of(event));
      break;
    case EventType::lock_wait:
      waits_.insert_or_assign(holder, Opened{holder, carried(), stay});
      break;
    case EventType::lock_acquired:
      open_.emplace(key_of(event), Opened{holder, carried(), stay});
      [[fallthrough]];
    case EventType::lock_gave_up:
      waits_.erase(holder);
      break;
    case EventType::lock_released:
      release(key_of(event), holder);
      break;
    default:
      break;
  }
}

// The holder's innermost hold; or another's, as with a semaphore, if there is only that one.
void CarriedLinks::release(const Key& key, Holder holder) {
  const auto [first, last] = open_.equal_range(key);
  for (auto hold = last; hold != first;) {
    if ((--hold)->second.holder != holder && std::next(first) != last) continue;
    open_.erase(hold);
    return;
  }
}

void CarriedLinks::forget() {
  forgotten_ += open_.size() + waits_.size();
  open_.clear();
  waits_.clear();
}

void CarriedLinks::list(CarriedList& into) const {
  const auto add = [&](const Opened& opened) {
    into.add(opened.carried);
    const LockingStay* stay = opened.stay.get();
    if (stay != nullptr && stay->leave && into.add_enter(stay->enter)) into.add_leave(*stay->leave, 0, 0);
  };
  for (const auto& [key, opened] : open_) add(opened);
  for (const auto& [holder, wait] : waits_) add(wait);
}

}  // namespace tacho
