#include "formats/read/fibers.hpp"

#include <algorithm>
#include <utility>

#include "formats/buffer/records.hpp"

namespace tacho {
namespace {

// So that a file cannot ask for memory with scopes that it does not have.
constexpr std::size_t kMostBrought = 1 << 16;

std::uint64_t number(const Event& event, std::string_view key) {
  const Argument* field = event.find(key);
  return field == nullptr ? 0 : field->bits;
}

}  // namespace

void Fibers::enter(LiveThread& thread, Event& event) {
  const std::uint64_t id = event.id.value_or(Id()).low;
  event.id = Id{id};
  Parked parked;
  if (auto found = parked_.extract({thread.recording_number, id})) parked = std::move(found.mapped());
  if (parked.breaks != number(event, "breaks")) {
    open_scopes_ -= parked.scopes.size();
    parked = {};
  }
  if (event.name == kEmptyName) event.name = parked.name;
  thread.fiber = {id, event.name, thread.open.size()};
  thread.brought = std::move(parked.layout);
  thread.turn_start = {number(event, "turn"), number(event, "level")};
  event.moved = thread.carried = parked.scopes.size();
  event.args = {};
  for (const OpenScope& scope : parked.scopes) {
    thread.open.push_back(scope);
    if (scope.site->has_id) thread.work_depths.push_back(thread.open.size());
  }
  thread.find_floor();
}

void Fibers::leave(LiveThread& thread, Event& event) {
  const std::uint64_t id = event.id.value_or(Id()).low;
  event.id = Id{id};
  const std::size_t begun_here = std::min<std::uint64_t>(number(event, "scopes"), thread.open.size());
  const std::size_t scopes = thread.fiber ? thread.open.size() - thread.fiber->base : begun_here;
  Word hidden = number(event, "hidden");
  if (const auto earlier = parked_.extract({thread.recording_number, id}))
    open_scopes_ -= earlier.mapped().scopes.size();

  if (hidden == kFiberForgotten || scopes != thread.carried + begun_here || (thread.fiber && thread.fiber->id != id) ||
      thread.brought.size() + begun_here > kMostBrought) {
    open_scopes_ -= scopes;
    event.id.reset();
  } else if (scopes > 0) {
    Parked& parked = parked_[{thread.recording_number, id}];
    parked.name = thread.fiber ? thread.fiber->name : kEmptyName;
    parked.breaks = number(event, "breaks");
    parked.scopes.assign(thread.open.end() - static_cast<std::ptrdiff_t>(scopes), thread.open.end());
    std::vector<bool> recorded;  // innermost first
    for (std::size_t left = begun_here; left > 0 || hidden != 0; hidden >>= 1) {
      recorded.push_back((hidden & 1) == 0 && left > 0);
      if (recorded.back()) --left;
    }
    parked.layout = std::move(thread.brought);
    const std::uint64_t blocks = thread.fiber ? number(event, "blocks") : 0;
    for (std::size_t place = 0; place < recorded.size(); ++place)
      parked.layout.push_back(scope_of_turn(thread.turn_start, place, blocks, recorded[recorded.size() - 1 - place]));
  }
  thread.silent_ends += begun_here;
  unload(thread, event, scopes);
}

void Fibers::forget(LiveThread& thread, Event& event) {
  const std::size_t scopes = thread.fiber ? thread.open.size() - thread.fiber->base : 0;
  open_scopes_ -= scopes;
  thread.silent_ends = 0;
  unload(thread, event, scopes);
}

void Fibers::unload(LiveThread& thread, Event& event, std::size_t scopes) {
  if (thread.fiber) event.name = thread.fiber->name;
  event.moved = scopes;
  event.args = {};
  thread.open.resize(thread.silent_depth = thread.open.size() - scopes);
  thread.fiber.reset();
  thread.brought.clear();
  thread.turn_start = {};
  thread.carried = 0;
  thread.find_floor();
}

void Fibers::forget_parked() {
  for (const auto& [key, parked] : std::exchange(parked_, {})) open_scopes_ -= parked.scopes.size();
}

std::optional<std::size_t> Fibers::find_ended(const LiveThread& thread, const Event& event) {
  if (!thread.fiber || thread.open.size() != thread.fiber->base + thread.carried) return std::nullopt;
  return find_ended_scope(thread.brought, number(event, "turn"), number(event, "level"));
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
  thread.find_floor();
  return true;
}

bool Fibers::has_innermost(const LiveThread& thread) {
  if (thread.open.empty() || thread.next_end_is_silent()) return false;
  const bool brought = thread.fiber && thread.open.size() == thread.fiber->base + thread.carried;
  return !brought || (!thread.brought.empty() && thread.brought.back().recorded);
}

}  // namespace tacho
