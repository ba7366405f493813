#include "formats/read/fibers.hpp"

#include <algorithm>
#include <utility>

#include "formats/buffer/records.hpp"

namespace tacho {
namespace {

// So that a file cannot ask for memory with scopes that it does not have.
constexpr std::size_t kMostBrought = 1 << 16;

constexpr std::size_t kMostSpare = 64;

LinkKey key_of(const Event& event) { return {event.recording, kEmptyName, Id{event.id.value_or(Id()).low}}; }

}  // namespace

void Fibers::enter(LiveThread& thread, Event& event, EventPosition position) {
  const LinkKey key = key_of(event);
  const std::size_t base = thread.open.size();
  const std::uint64_t breaks = event.bits(Field::breaks);
  if (std::optional<Parked> parked = extract(parked_, key)) {
    if (parked->breaks != breaks) abandon(*parked);
    if (event.name == kEmptyName) event.name = parked->name;
    thread.open.insert(thread.open.end(), parked->scopes.begin(), parked->scopes.end());
    thread.brought.swap(parked->layout);
    if (spare_.size() < kMostSpare) spare_.push_back(std::move(*parked));
  }
  thread.fiber = {key.id.low, event.name, base, position, breaks};
  thread.turn_start = {.turn = event.bits(Field::turn), .level = event.bits(Field::level), .entered = position};
  thread.carried = thread.open.size() - base;
  event.id = key.id;
  event.moved = std::span(thread.open).subspan(base);
  event.args = {};
}

void Fibers::leave(LiveThread& thread, Event& event) {
  const LinkKey key = key_of(event);
  const std::size_t begun_here = std::min<std::uint64_t>(event.bits(Field::scopes), thread.open.size());
  const std::size_t scopes = thread.fiber ? thread.open.size() - thread.fiber->base : begun_here;
  Word hidden = event.bits(Field::hidden);
  if (std::optional<Parked> earlier = extract(parked_, key)) abandon(*earlier);

  const bool adds_up = hidden != kFiberForgotten && scopes == thread.carried + begun_here &&
                       (!thread.fiber || thread.fiber->id == key.id.low) &&
                       thread.brought.size() + begun_here <= kMostBrought;
  event.id = adds_up ? std::optional(key.id) : std::nullopt;
  if (adds_up && scopes > 0) {
    Parked& parked = parked_[key];
    if (!spare_.empty()) {
      parked = std::move(spare_.back());
      spare_.pop_back();
    }
    parked.name = thread.fiber ? thread.fiber->name : kEmptyName;
    parked.last_entered = thread.turn_start.entered;
    parked.breaks = event.bits(Field::breaks);
    parked.scopes.assign(thread.open.end() - static_cast<std::ptrdiff_t>(scopes), thread.open.end());
    parked.layout.swap(thread.brought);

    // `hidden` counts from the innermost scope of this turn, and places count from the outermost.
    const std::size_t earlier = parked.layout.size();
    for (std::size_t left = begun_here; left > 0 || hidden != 0; hidden >>= 1) {
      const bool recorded = parked.layout.emplace_back().recorded = (hidden & 1) == 0 && left > 0;
      if (recorded) --left;
    }
    const std::span of_turn = std::span(parked.layout).subspan(earlier);
    std::ranges::reverse(of_turn);
    const std::uint64_t blocks = thread.fiber ? event.bits(Field::blocks) : 0;
    for (std::size_t place = 0; place < of_turn.size(); ++place)
      of_turn[place] = scope_of_turn(thread.turn_start, place, blocks, of_turn[place].recorded);
  }
  thread.silent_ends += begun_here;
  unload(thread, event, scopes, adds_up);
}

void Fibers::forget(LiveThread& thread, Event& event) {
  thread.silent_ends = 0;
  unload(thread, event, thread.fiber ? thread.open.size() - thread.fiber->base : 0, false);
}

// Takes the innermost `scopes` off the thread.
void Fibers::unload(LiveThread& thread, Event& event, std::size_t scopes, bool are_kept) {
  if (thread.fiber) event.name = thread.fiber->name;
  moved_.assign(thread.open.end() - static_cast<std::ptrdiff_t>(scopes), thread.open.end());
  for (const OpenScope& scope : are_kept ? std::span<OpenScope>() : moved_) scope_slots_.give_back(scope.slot);
  event.moved = moved_;
  event.args = {};
  thread.open.resize(thread.silent_depth = thread.open.size() - scopes);
  thread.fiber.reset();
  thread.brought.clear();
  thread.turn_start = {};
  thread.carried = 0;
}

void Fibers::abandon(Parked& parked) {
  abandoned_.insert(abandoned_.end(), parked.scopes.rbegin(), parked.scopes.rend());
  for (const OpenScope& scope : parked.scopes) scope_slots_.give_back(scope.slot);
  parked = {};
}

void Fibers::forget_parked() {
  for (auto fiber = parked_.begin(); fiber != parked_.end(); ++fiber) abandon(fiber.value());
  parked_ = {};
}

std::optional<std::size_t> Fibers::find_ended(const LiveThread& thread, const Event& event) {
  if (!thread.fiber || thread.open.size() != thread.fiber->base + thread.carried) return std::nullopt;
  return find_ended_scope(thread.brought, event.bits(Field::turn), event.bits(Field::level));
}

bool Fibers::end_brought_scope(LiveThread& thread) {
  const bool recorded = thread.brought.back().recorded;
  thread.brought.pop_back();
  if (recorded) --thread.carried;
  return recorded;
}

bool Fibers::silence_next_end(LiveThread& thread) {
  if (thread.silent_ends > 0 || thread.open.size() <= (thread.fiber ? thread.fiber->base + thread.carried : 0))
    return false;
  thread.silent_ends = 1;
  thread.silent_depth = thread.open.size() - 1;
  return true;
}

bool Fibers::has_innermost(const LiveThread& thread) {
  if (thread.open.empty() || thread.next_end_is_silent()) return false;
  const bool brought = thread.fiber && thread.open.size() == thread.fiber->base + thread.carried;
  return !brought || (!thread.brought.empty() && thread.brought.back().recorded);
}

}  // namespace tacho
