// One value of an event: a field that docs/format.md defines, or an argument that the program gave.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/field.hpp"

namespace tacho {

// The fields that have a meaning to Tacho, by their names in docs/format.md.
enum class Field : std::uint8_t {
  none,
  estimated_mask,  // "#estimated"
  missing_mask,    // "#missing"
  addresses,
  blocked_ns,
  blocks,
  breaks,
  call,
  comm,
  count,
  cpu,
  earliest,
  ended,
  error_ns,
  estimated,
  exact,
  hidden,
  holder,
  holder_gone,
  in_kernel,
  last_seen,
  latest,
  level,
  major_faults,
  minor_faults,
  next,
  next_tid,
  object,
  object_id,
  object_name,
  owner,
  pauses,
  period,
  preempted,
  preempted_ns,
  preemptions,
  reason,
  record,
  running_ns,
  scopes,
  size,
  sleeps,
  state,
  tid,
  turn,
  unsplit_ns,
  until,
  value,
  waited_ns,
  waiting_ns,
  waker,
  waker_tid,
  whole,
};

Field field_named(std::string_view key);

struct Argument {
  std::string_view key;
  FieldType type{};             // never `pairs`; may be a type of a later release, for which see storage_of()
  std::uint64_t bits = 0;       // of an integer, or of a double for `real` and `single`
  std::string_view bytes = {};  // of a string or an id
  bool cut = false;             // the original string was longer
  bool null = false;            // the string was a null pointer
  Field field = Field::none;

  [[nodiscard]] std::int64_t as_signed() const { return static_cast<std::int64_t>(bits); }
  [[nodiscard]] double as_double() const { return std::bit_cast<double>(bits); }
  [[nodiscard]] bool is_number() const { return storage_of(type) != FieldStorage::bytes; }

  // Holds any 64-bit integer exactly.
  [[nodiscard]] long double as_number() const {
    if (storage_of(type) == FieldStorage::fixed) return as_double();
    return type == FieldType::signed_integer ? static_cast<long double>(as_signed()) : static_cast<long double>(bits);
  }
};

// What a program calls an async span, a flow, a lock, an allocation or a fiber.
struct Id {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  static Id of(const Argument& argument);
  bool operator==(const Id&) const = default;
};

// Arguments that outlive their event.
class HeldArguments {
 public:
  // Further keys are not held.
  static constexpr std::size_t kMostKeys = 1024;

  // A key that is held already gets the new value.
  void merge(std::span<const Argument> arguments);
  void clear() { size_ = 0; }
  void swap(HeldArguments& other) noexcept {
    arguments_.swap(other.arguments_);
    texts_.swap(other.texts_);
    std::swap(size_, other.size_);
  }

  // Valid until this object is changed, moved or copied over.
  [[nodiscard]] std::span<const Argument> view() const;

 private:
  struct Text {
    std::string key;
    std::string bytes;
  };

  // Neither shrinks, so that holding arguments soon allocates nothing.
  mutable std::vector<Argument> arguments_;
  std::vector<Text> texts_;
  std::size_t size_ = 0;
};

}  // namespace tacho
