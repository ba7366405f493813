// Decodes an ETW event's record by the layout that the trace holds for it.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "collectors/etw/event.hpp"
#include "collectors/etw/layout.hpp"
#include "formats/read/event.hpp"

namespace tacho {

class EtwFormat {
 public:
  static bool is_layout(std::string_view detail) { return detail.starts_with(etw::kLayoutMark); }

  // The layout must outlive it. Its fields end before the first line that cannot be parsed.
  explicit EtwFormat(std::string_view layout);

  // The arguments are valid until the next call, and as long as the record. An array gives "name[0]" and so on, and a
  // structure "name.member". A field that the record is too short for is null, and what no field takes is "etw.raw".
  void decode(std::string_view record, std::vector<Argument>& into);

 private:
  struct Field : etw::LayoutField {
    std::size_t next = 0;      // the index of the field after it and its members
    std::uint64_t latest = 0;  // its last value, which may be another field's length
  };

  std::size_t link(std::size_t index, int depth);
  std::uint64_t take_amount(const etw::Amount& amount);
  void read_fields(std::size_t first, std::size_t end, const std::string& prefix);
  void read_value(std::size_t index, const std::string& key);
  Argument read_sized(Field& field);
  Argument read_unsized(const Field& field);
  Argument text(std::string text);
  void add(const std::string& key, Argument value);

  std::size_t pointer_size_ = 8;
  std::vector<Field> fields_;

  etw::PayloadReader in_{{}, 8};
  std::size_t steps_left_ = 0;
  std::vector<Argument>* into_ = nullptr;
  std::deque<std::string> texts_;
};

}  // namespace tacho
