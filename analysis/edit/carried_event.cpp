#include "analysis/edit/carried_event.hpp"

#include <algorithm>

namespace tacho {

void CarriedList::add(const CarriedStream& stream, std::uint64_t index, StoredEvent event) {
  streams_.try_emplace(stream.id, OfStream{&stream, {}}).first->second.entries.push_back({index, std::move(event)});
}

void CarriedList::add(const CarriedStream& stream, const CarriedScope& scope) {
  StoredEvent begin = *scope.begin;
  if (!scope.has_fields) {
    Site& bare = sites_without_fields_.try_emplace(begin.site, *begin.site).first->second;
    bare.fields.clear();
    begin.site = &bare;
  }
  add(stream, scope.index, std::move(begin));
  for (const CarriedEvent& later : scope.later) add(later);
}

bool CarriedList::add_enter(const CarriedEvent& enter) {
  const bool is_new = enters_.emplace(enter.stream->id, enter.index).second;
  if (is_new) add(enter);
  return is_new;
}

void CarriedList::add_leave(const CarriedEvent& leave, std::uint64_t scopes, std::uint64_t hidden) {
  StoredEvent event = *leave.event;
  event.set_number(Field::scopes, scopes);
  event.set_number(Field::hidden, hidden);
  add(*leave.stream, leave.index, event);
  for (; scopes > 0; --scopes) add(*leave.stream, leave.index, {.time = event.time});
}

const std::map<std::uint64_t, CarriedList::OfStream>& CarriedList::sorted() {
  for (auto& [id, stream] : streams_) std::ranges::stable_sort(stream.entries, {}, &Entry::index);
  return streams_;
}

}  // namespace tacho
