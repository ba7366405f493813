#include "tools/kernel/tracepoint_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

extern "C" {
#include <traceevent/event-parse.h>
}

namespace tacho {
namespace {

constexpr std::size_t kLongestListed = 16;

// A record's own offsets and sizes have 16 bits each, and libtraceevent follows them without a check.
constexpr std::size_t kLargestRecord = 1 << 16;
constexpr std::size_t kReachOfRecord = 4 * kLargestRecord;

bool is_number_size(std::size_t size) { return std::has_single_bit(size) && size <= sizeof(std::uint64_t); }

std::string_view part_of(std::string_view record, std::size_t offset, std::size_t size) {
  return record.substr(std::min(offset, record.size()), size);
}

std::uint64_t number_in(std::string_view bytes, bool is_signed) {
  std::uint64_t number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  if (!is_signed || bytes.empty()) return number;
  const std::size_t spare = 64 - 8 * bytes.size();
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(number << spare) >> spare);
}

}  // namespace

TracepointFormat::TracepointFormat(std::string_view name, const std::string& format)
    : short_name_(name.substr(name.find('/') + 1)), parser_(tep_alloc(), tep_free) {
  if (!parser_) throw std::bad_alloc();
  tep_set_loglevel(TEP_LOG_NONE);
  tep_set_long_size(parser_.get(), sizeof(std::uint64_t));
  // The fields are good even where the library cannot follow the kernel's way of printing them.
  tep_parse_format(parser_.get(), &event_, format.data(), format.size(),
                   std::string(name.substr(0, name.find('/'))).c_str());
  if (event_ == nullptr) {
    printable_ = false;
    parts_.push_back({"record", FieldType::binary, 0, 0});
    return;
  }
  for (const tep_format_field* field = event_->format.fields; field != nullptr; field = field->next) add_parts(*field);
}

void TracepointFormat::add_parts(const tep_format_field& field) {
  const auto has = [&](unsigned long flag) { return (field.flags & flag) != 0; };
  const auto offset = static_cast<std::size_t>(field.offset);
  const auto size = static_cast<std::size_t>(field.size);
  if (field.name == nullptr || field.type == nullptr || offset > kLargestRecord || size > kLargestRecord) {
    printable_ = false;
    return;
  }
  // The library takes an array of u8, such as an address, for a string.
  const std::string_view type = field.type;
  const bool text = has(TEP_FIELD_IS_STRING) && type.find("char") != std::string_view::npos &&
                    type.find("unsigned") == std::string_view::npos;
  const FieldType bytes = text ? FieldType::string : FieldType::binary;
  FieldType number = has(TEP_FIELD_IS_SIGNED) ? FieldType::signed_integer : FieldType::unsigned_integer;
  if (has(TEP_FIELD_IS_POINTER)) number = FieldType::pointer;

  if (has(TEP_FIELD_IS_DYNAMIC)) {
    parts_.push_back({field.name, bytes, offset, sizeof(std::uint32_t), true, has(TEP_FIELD_IS_RELATIVE)});
  } else if (!has(TEP_FIELD_IS_ARRAY)) {
    parts_.push_back({field.name, is_number_size(size) ? number : FieldType::binary, offset, size});
  } else if (const std::size_t each = field.arraylen == 0 ? 0 : size / field.arraylen;
             each > 1 && is_number_size(each) && field.arraylen <= kLongestListed) {
    for (std::size_t i = 0; i < field.arraylen; ++i)
      parts_.push_back({fmt::format("{}[{}]", field.name, i), number, offset + i * each, each});
  } else {
    parts_.push_back({field.name, bytes, offset, size});
  }
}

void TracepointFormat::decode(std::string_view record, std::vector<Argument>& into) const {
  into.clear();
  for (const Part& part : parts_) {
    std::string_view bytes = part_of(record, part.offset, part.size == 0 ? record.size() : part.size);
    if (part.indirect) {
      const std::uint64_t place = number_in(bytes, false);
      bytes = part_of(record, (place & 0xffff) + (part.relative ? part.offset + part.size : 0), place >> 16);
    }
    Argument& argument = into.emplace_back();
    argument.key = part.key;
    argument.type = part.type;
    if (storage_of(part.type) == FieldStorage::integer) {
      argument.bits = number_in(bytes, part.type == FieldType::signed_integer);
      argument.null = bytes.size() < part.size;
    } else {
      argument.bytes = part.type == FieldType::string ? bytes.substr(0, bytes.find('\0')) : bytes;
    }
  }
}

std::string TracepointFormat::text(std::string_view record) const {
  if (!printable_ || record.size() < 2 || record.size() > kLargestRecord) return short_name_ + ": ";
  static std::vector<char> padded(kReachOfRecord);
  record.copy(padded.data(), record.size());
  tep_record raw{};
  raw.data = padded.data();
  raw.size = static_cast<int>(record.size());

  trace_seq out;
  trace_seq_init(&out);
  tep_print_event(parser_.get(), &out, &raw, "%s", TEP_PRINT_INFO);
  std::string text = fmt::format("{}: {}", short_name_, std::string_view(out.buffer, out.len));
  trace_seq_destroy(&out);
  std::fill_n(padded.begin(), record.size(), 0);
  return text;
}

}  // namespace tacho
