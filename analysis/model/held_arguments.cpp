#include "analysis/model/held_arguments.hpp"

#include "analysis/model/reading.hpp"

namespace tacho {

void HeldArguments::merge(std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    std::size_t at = 0;
    while (at < size_ && texts_[at].key != argument.key) ++at;
    if (at == kMostKeys) continue;
    if (at == size_ && ++size_ > texts_.size()) {
      arguments_.resize(size_);
      texts_.resize(size_);
    }
    arguments_[at] = argument;
    texts_[at].key = argument.key;
    texts_[at].bytes = argument.bytes;
  }
}

std::span<const Argument> HeldArguments::view() {
  for (std::size_t at = 0; at < size_; ++at) {
    arguments_[at].key = texts_[at].key;
    arguments_[at].bytes = texts_[at].bytes;
  }
  return {arguments_.data(), size_};
}

void ScopeArguments::begin(const Thread& thread, std::span<const Argument> arguments) {
  std::vector<HeldArguments>& held = held_[thread];
  if (thread.open.size() <= held.size()) held[thread.open.size() - 1].clear();
  merge(thread, arguments);
}

void ScopeArguments::follow(const Event& event) {
  if (event.type == EventType::args) return merge(*event.thread, event.args);
  if (event.type != EventType::fiber_enter && event.type != EventType::fiber_leave) return;
  const bool enters = event.type == EventType::fiber_enter;
  std::vector<HeldArguments> moving = enters ? parked_.take(event) : std::vector<HeldArguments>();
  moving.resize(event.moved);
  std::vector<HeldArguments>& held = held_[*event.thread];
  const std::size_t base = event.thread->open.size() - (enters ? event.moved : 0);
  if (held.size() < base + event.moved) held.resize(base + event.moved);
  std::swap_ranges(moving.begin(), moving.end(), std::span(held).subspan(base).begin());
  if (!enters) parked_.put(event, std::move(moving));
}

void ScopeArguments::add_counts(const Event& reading) {
  each_count(reading, [&](Argument count, Counted how) {
    const std::string key = "count:" + std::string(count.key) + (how == Counted::by_estimate ? " (estimate)" : "");
    count.key = key;
    if (has_amount(how)) merge(*reading.thread, {&count, 1});
  });
}

void ScopeArguments::merge(const Thread& thread, std::span<const Argument> arguments) {
  if (arguments.empty()) return;
  std::vector<HeldArguments>& held = held_[thread];
  if (held.size() < thread.open.size()) held.resize(thread.open.size());
  held[thread.open.size() - 1].merge(arguments);
}

std::span<const Argument> ScopeArguments::at(const Thread& thread, std::size_t depth) {
  std::vector<HeldArguments>& held = held_[thread];
  return depth < held.size() ? held[depth].view() : std::span<const Argument>();
}

}  // namespace tacho
