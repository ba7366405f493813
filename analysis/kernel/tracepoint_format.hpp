// Decodes a tracepoint's raw records by the format that the trace holds for it.
#pragma once

#include <string>
#include <vector>

#include "formats/read/event.hpp"

namespace tacho {

class TracepointFormat {
 public:
  // A record's own offsets and sizes have 16 bits each.
  static constexpr std::size_t kLargestRecord = 1 << 16;

  // A format that cannot be parsed gives one field, with the record in hex.
  explicit TracepointFormat(std::string_view format);

  // The arguments point into the record and this object. An array of numbers gives "name[0]" and so on.
  void decode(std::string_view record, std::vector<Argument>& into) const;

 private:
  struct Field {
    std::string_view name = {};
    std::string_view type = {};
    std::size_t offset = 0;
    std::size_t size = 0;
    std::size_t length = 0;  // of an array
    bool is_signed = false;
    bool is_array = false;
    bool is_string = false;
    bool is_pointer = false;
    bool is_dynamic = false;
    bool is_relative = false;
  };

  struct Part {
    std::string key;
    FieldType type;
    std::size_t offset;
    std::size_t size;       // 0 for the rest of the record
    bool indirect = false;  // the field holds the offset and size of the bytes
    bool relative = false;  // that offset counts from the end of the field
  };

  void add_parts(const Field& field);

  std::vector<Part> parts_;
};

}  // namespace tacho
