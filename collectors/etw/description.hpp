// Turns what ETW says of a kind of event, as TraceLogging's metadata or through TDH (the Trace Data Helper), into a
// name and a layout. It must live in a Mapped.
#pragma once

#include "collectors/etw/event.hpp"

namespace tacho::etw {

class EventDescription {
 public:
  // `info` is the event's TRACE_EVENT_INFO, or empty. What cannot be understood is left undescribed, and so raw.
  void describe(const EtwEvent& event, Bytes info);

  [[nodiscard]] std::string_view name() const { return name_; }
  // The layout's lines: those of write_head(), then the payload's.
  [[nodiscard]] std::string_view fields() const { return fields_.view().substr(0, whole_lines_); }

  // Writes the fields that precede the payload in a provider's record. The kernel's known classes have none.
  static void write_head(const EtwHeader& header, ByteWriter& out);
  static constexpr std::size_t kLongestHead = 64;

 private:
  static constexpr std::size_t kMaxProperties = 1024;
  using Amounts = FixedText<32>;

  bool add_field(std::string_view type, std::string_view amounts, std::string_view name);
  void read_trace_logging(const EtwEvent& event);
  void read_info(Bytes info);
  bool add_properties(Bytes info, std::size_t first, std::size_t count, int depth);

  FixedText<512> name_;
  FixedText<16 << 10> fields_;
  std::size_t whole_lines_ = 0;
  std::uint16_t line_count_ = 0;
  std::array<std::uint16_t, kMaxProperties> lines_after_{};  // of each of TDH's properties; 0 until it has one
};

// The offsets of the fields that are read from TRACE_EVENT_INFO.
namespace tdh {
constexpr std::size_t kSourceAt = 48;
constexpr std::size_t kProviderNameAt = 52;
constexpr std::size_t kTaskNameAt = 68;
constexpr std::size_t kOpcodeNameAt = 72;
constexpr std::size_t kEventNameAt = 92;
constexpr std::size_t kTopLevelCountAt = 104;
constexpr std::size_t kPropertiesAt = 112;
constexpr std::uint32_t kFromMof = 1;

// Laid out as EVENT_PROPERTY_INFO.
struct Property {
  enum Flags : std::uint32_t {
    kStruct = 1,
    kLengthInField = 2,
    kCountInField = 4,
    kFixedLength = 16,
    kFixedCount = 32
  };

  std::uint32_t flags;
  std::uint32_t name_at;
  std::uint16_t in_type;   // of a structure, its first member
  std::uint16_t out_type;  // of a structure, how many members it has
  std::uint32_t map_name_at;
  std::uint16_t count;
  std::uint16_t length;
  std::uint32_t tags;
};
}  // namespace tdh

}  // namespace tacho::etw
