#include "analysis/edit/carried_fiber.hpp"

#include <algorithm>

#include "formats/buffer/records.hpp"
#include "formats/read/brought_scope.hpp"

namespace tacho {

void CarriedFiber::enter(CarriedEvent event) {
  // The recorder's count moves whenever the fiber may have run unseen.
  if (!stays_.empty() && stays_.back().enter.event->number(Field::breaks) != event.event->number(Field::breaks))
    stays_.clear();
  if (!stays_.empty() && stays_.back().scopes.empty()) stays_.pop_back();
  stays_.push_back({std::move(event)});
}

void CarriedFiber::end_brought_scope(const StoredEvent& end) {
  std::vector<BroughtScope> brought;
  for (const Stay& stay : stays_) {
    if (!stay.leave) continue;
    const BroughtScope first{stay.enter.event->number(Field::turn), stay.enter.event->number(Field::level)};
    for (std::size_t place = 0; place < stay.scopes.size(); ++place)
      brought.push_back(scope_of_turn(first, place, stay.leave->event->number(Field::blocks), true));
  }
  const std::size_t kept =
      find_ended_scope(brought, end.number(Field::turn), end.number(Field::level)).value_or(brought.size());
  for (std::size_t left = brought.size(); left > kept; --left) {
    const auto earlier = stays_.end() - 2;
    earlier->scopes.pop_back();
    if (earlier->scopes.empty()) stays_.erase(earlier);
  }
}

bool CarriedFiber::leave(CarriedEvent event, std::span<CarriedScope> begun) {
  Stay& stay = stays_.back();
  Word hidden = event.event->number(Field::hidden);
  if (hidden == kFiberForgotten || event.event->number(Field::scopes) != begun.size() ||
      event.event->number(Field::breaks) != stay.enter.event->number(Field::breaks)) {
    return false;
  }
  for (std::size_t left = begun.size(); left > 0 || hidden != 0; hidden >>= 1) {
    std::optional<CarriedScope>& scope = stay.scopes.emplace_back();
    if ((hidden & 1) == 0 && left > 0) scope = std::move(begun[--left]);
    if (scope && scope->begin->site == nullptr) return false;
  }
  std::ranges::reverse(stay.scopes);
  stay.leave = std::move(event);
  return std::ranges::any_of(stays_, [](const Stay& each) {
    return std::ranges::any_of(each.scopes, [](const std::optional<CarriedScope>& scope) { return scope.has_value(); });
  });
}

void CarriedFiber::list(CarriedList& into) const {
  for (const Stay& stay : stays_) list_stay(stay, into);
}

// The leave counts only the scopes that are still open.
void CarriedFiber::list_stay(const Stay& stay, CarriedList& into) {
  into.add_enter(stay.enter);
  if (!stay.leave) return;
  const CarriedStream& stream = *stay.enter.stream;
  std::uint64_t recorded = 0;
  Word hidden = 0;
  for (const std::optional<CarriedScope>& scope : stay.scopes) {
    hidden = hidden << 1 | (scope ? 0 : 1);
    recorded += scope ? 1 : 0;
    if (scope) into.add(stream, *scope);
  }
  into.add_leave(*stay.leave, recorded, hidden);
}

}  // namespace tacho
