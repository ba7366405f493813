#include "formats/read/argument.hpp"

#include <algorithm>
#include <array>

#include "formats/bytes.hpp"

namespace tacho {
namespace {

// In the order of Field, which is that of the alphabet.
constexpr auto kFieldNames = std::to_array<std::string_view>({"",
                                                              "#estimated",
                                                              "#missing",
                                                              "addresses",
                                                              "blocked_ns",
                                                              "blocks",
                                                              "breaks",
                                                              "call",
                                                              "comm",
                                                              "count",
                                                              "cpu",
                                                              "earliest",
                                                              "ended",
                                                              "error_ns",
                                                              "estimated",
                                                              "exact",
                                                              "hidden",
                                                              "holder",
                                                              "holder_gone",
                                                              "in_kernel",
                                                              "last_seen",
                                                              "latest",
                                                              "level",
                                                              "major_faults",
                                                              "minor_faults",
                                                              "next",
                                                              "next_tid",
                                                              "object",
                                                              "object_id",
                                                              "object_name",
                                                              "owner",
                                                              "pauses",
                                                              "period",
                                                              "preempted",
                                                              "preempted_ns",
                                                              "preemptions",
                                                              "reason",
                                                              "record",
                                                              "running_ns",
                                                              "scopes",
                                                              "size",
                                                              "sleeps",
                                                              "state",
                                                              "tid",
                                                              "turn",
                                                              "unsplit_ns",
                                                              "until",
                                                              "value",
                                                              "waited_ns",
                                                              "waiting_ns",
                                                              "waker",
                                                              "waker_tid",
                                                              "whole"});
static_assert(std::ranges::is_sorted(kFieldNames) && kFieldNames.size() == static_cast<std::size_t>(Field::whole) + 1);

}  // namespace

Field field_named(std::string_view key) {
  const auto found = std::ranges::lower_bound(kFieldNames, key);
  return found != kFieldNames.end() && *found == key ? static_cast<Field>(found - kFieldNames.begin()) : Field::none;
}

Id Id::of(const Argument& argument) {
  if (argument.is_number()) return {argument.bits};
  ByteReader bytes(as_bytes(argument.bytes));
  return {bytes.fixed<std::uint64_t>(), bytes.fixed<std::uint64_t>()};
}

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
    if (texts_[at].key != argument.key) texts_[at].key = argument.key;
    if (!argument.bytes.empty() || !texts_[at].bytes.empty()) texts_[at].bytes = argument.bytes;
  }
}

std::span<const Argument> HeldArguments::view() const {
  for (std::size_t at = 0; at < size_; ++at) {
    arguments_[at].key = texts_[at].key;
    arguments_[at].bytes = texts_[at].bytes;
  }
  return {arguments_.data(), size_};
}

}  // namespace tacho
