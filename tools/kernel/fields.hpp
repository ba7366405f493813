// The fields that the collectors' events share.
#pragma once

#include <string_view>

#include "formats/read/trace_reader.hpp"

namespace tacho {

// Each is empty or 0 if the event has no such field.
inline std::string_view text_of(const Event& event, std::string_view key) {
  const Argument* field = event.find(key);
  return field != nullptr ? field->bytes : "";
}
inline std::uint32_t id_of(const Event& event, std::string_view key) {
  const Argument* field = event.find(key);
  return field != nullptr ? static_cast<std::uint32_t>(field->bits) : 0;
}

// Holds any 64-bit integer exactly.
inline long double number_of(const Argument& value) {
  if (storage_of(value.type) == FieldStorage::fixed) return value.as_double();
  if (value.type == FieldType::signed_integer) return static_cast<long double>(value.as_signed());
  return static_cast<long double>(value.bits);
}

// The thread of the trace that any event is on or about; null if there is none.
inline const Thread* thread_of(const TraceReader& reader, const Event& event) {
  if (event.thread != nullptr) return event.thread;
  const bool ours = KernelOwner{static_cast<std::uint8_t>(id_of(event, "owner"))} == KernelOwner::this_process;
  return ours ? reader.find_thread(*event.recording, id_of(event, "tid")) : nullptr;
}

}  // namespace tacho
