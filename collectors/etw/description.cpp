#include "collectors/etw/description.hpp"

#include <algorithm>

#include "collectors/etw/kernel_events.hpp"

namespace tacho::etw {
namespace {

constexpr std::string_view kHeadFields =
    "guid etw.provider\nu16 etw.id\nu8 etw.version\nu8 etw.level\nu8 etw.opcode\nx64 etw.keywords\nu32 etw.pid\n";
constexpr int kDeepestStructure = 8;

// TraceLogging and TDH number these alike, from 0, and TDH has the others from 300.
constexpr std::array<std::string_view, 26> kInTypes = {
    "",           "wstr", "str", "i8",  "u8",        "i16",      "u16",  "i32",     "u32",
    "i64",        "u64",  "f32", "f64", "bool32",    "bin",      "guid", "ptr",     "filetime",
    "systemtime", "sid",  "x32", "x64", "wstr(u16)", "str(u16)", "",     "bin(u16)"};
constexpr std::array<std::string_view, 11> kMofTypes = {"wstr(u16)", "str(u16)", "wstr(u16be)", "str(u16be)",
                                                        "wstr(*)",   "str(*)",   "wstr(1)",     "str(1)",
                                                        "size",      "bin(u32)", "tokensid"};
constexpr std::size_t kFirstMofType = 300;
constexpr std::uint8_t kTraceLoggingStructure = 24;

// The input types that are read as another type when they have a certain output type.
struct Refinement {
  std::string_view from;
  std::uint8_t trace_logging;
  std::uint8_t tdh;
  std::string_view to;
};
constexpr std::array<Refinement, 13> kRefinements = {{
    {"u8", 2, 1, "str(1)"},
    {"u16", 2, 1, "wstr(1)"},
    {"u8", 3, 13, "bool8"},
    {"u32", 3, 13, "bool32"},
    {"u8", 4, 16, "x8"},
    {"u16", 4, 17, "x16"},
    {"u32", 4, 18, "x32"},
    {"u64", 4, 19, "x64"},
    {"u16", 7, 22, "port"},
    {"u32", 8, 23, "ipv4"},
    {"u32", 14, 31, "x32"},  // NTSTATUS
    {"u32", 15, 32, "x32"},  // HRESULT
    {"i32", 15, 32, "x32"},
}};
constexpr std::uint16_t kTdhIpv6 = 24;

// Empty if it is not known.
std::string_view type_of(std::size_t in_type, std::size_t out_type, std::uint8_t Refinement::*numbering) {
  std::string_view type;
  if (in_type < kInTypes.size()) type = kInTypes[in_type];
  if (in_type - kFirstMofType < kMofTypes.size()) type = kMofTypes[in_type - kFirstMofType];
  for (const Refinement& each : kRefinements) {
    if (each.from == type && each.*numbering == out_type) return each.to;
  }
  return type;
}

template <class T>
T value_at(Bytes info, std::size_t offset) {
  ByteReader in(info);
  in.bytes(offset);
  return in.fixed<T>();
}

using Name = FixedText<256>;

Name text_at(Bytes info, std::size_t offset) {
  if (offset == 0 || offset > info.size()) return {};
  std::array<char, 255> room{};
  return Name::of(trim(utf8_of(PayloadReader(info.subspan(offset), 8).terminated(2), room)));
}

// Tags have seven bits a byte, and the top one says that another follows.
void skip_tags(ByteReader& in) {
  while (in.fixed<std::uint8_t>() >= 0x80) {
  }
}

}  // namespace

void EventDescription::write_head(const EtwHeader& header, ByteWriter& out) {
  if (class_of(header) != Class::none) return;
  out.fixed(header.provider);
  out.fixed(header.id);
  for (const std::uint8_t byte : {header.version, header.level, header.opcode}) out.fixed(byte);
  out.fixed(header.keywords);
  out.fixed(header.pid);
  if (header.activity != Guid{}) out.fixed(header.activity);
}

bool EventDescription::add_field(std::string_view type, std::string_view amounts, std::string_view name) {
  if (type.empty()) return false;
  fields_.append(type, amounts, ' ');
  for (const char letter : name) fields_.append(letter == '\n' ? ' ' : letter);
  if (fields_.append('\n').overflowed()) return false;
  whole_lines_ = fields_.view().size();
  ++line_count_;
  return true;
}

void EventDescription::describe(const EtwEvent& event, Bytes info) {
  const EtwHeader& header = event.header;
  fields_.assign();
  if (class_of(header) == Class::none)
    fields_.append(kHeadFields, header.activity != Guid{} ? "guid etw.activity\n" : "");
  whole_lines_ = fields_.view().size();
  line_count_ = static_cast<std::uint16_t>(std::ranges::count(fields_.view(), '\n'));

  PayloadReader traits(event.traits, 8);
  traits.skip(sizeof(std::uint16_t));
  name_.assign(as_text(traits.terminated(1)).substr(0, 255));
  if (name_.empty()) name_.assign(text_at(info, value_at<std::uint32_t>(info, tdh::kProviderNameAt)));
  if (name_.empty()) name_.assign(header.provider.text());
  name_.append('/');

  if (!event.schema.empty()) {
    read_trace_logging(event);
  } else if ((header.flags & EtwHeader::kStringOnly) != 0) {
    name_.append("Text");
    add_field("wstr", "", "text");
  } else if (info.size() >= tdh::kPropertiesAt) {
    read_info(info);
  }
  if (!name_.view().ends_with('/')) return;
  const bool by_opcode = (header.flags & (EtwHeader::kClassic | EtwHeader::kWpp)) == EtwHeader::kClassic;
  name_.append((header.flags & EtwHeader::kWpp) != 0 ? "WPP " : "Event ", by_opcode ? header.opcode : header.id);
}

void EventDescription::read_trace_logging(const EtwEvent& event) {
  constexpr std::uint8_t kTypeBits = 31;
  constexpr std::uint8_t kFixedCount = 32;
  constexpr std::uint8_t kCountInPayload = 64;
  constexpr std::uint8_t kCustom = kFixedCount | kCountInPayload;
  constexpr std::uint8_t kMore = 128;

  const std::size_t size = value_at<std::uint16_t>(event.schema, 0);
  PayloadReader in(event.schema.first(std::min(size, event.schema.size())), 8);
  in.skip(sizeof(std::uint16_t));
  skip_tags(in);
  name_.append(as_text(in.terminated(1)).substr(0, 255));

  while (in.left() != 0) {
    const std::string_view name = as_text(in.terminated(1));
    const auto in_type = in.fixed<std::uint8_t>();
    const std::uint8_t out_type = (in_type & kMore) != 0 ? in.fixed<std::uint8_t>() : 0;
    if ((out_type & kMore) != 0) skip_tags(in);

    std::string_view type = type_of(in_type & kTypeBits, out_type & ~kMore, &Refinement::trace_logging);
    Amounts amounts;
    if ((in_type & kCustom) == kCustom) {
      in.bytes(in.fixed<std::uint16_t>());
      type = "bin";
    } else if ((in_type & kTypeBits) == kTraceLoggingStructure) {
      type = "struct";
      amounts.append('(', out_type & ~kMore, ')');
    }
    if (type == "bin") type = "bin(u16)";
    if ((in_type & kCustom) == kFixedCount) amounts.append('[', in.fixed<std::uint16_t>(), ']');
    if ((in_type & kCustom) == kCountInPayload) amounts.append("[u16]");
    if (!in.ok() || !add_field(type, amounts, name)) return;
  }
}

void EventDescription::read_info(Bytes info) {
  const auto name_at = [&](std::size_t offset) { return text_at(info, value_at<std::uint32_t>(info, offset)); };
  const Name task = name_at(tdh::kTaskNameAt);
  const Name opcode = name_at(tdh::kOpcodeNameAt);
  if (value_at<std::uint32_t>(info, tdh::kSourceAt) == tdh::kFromMof) {
    if (!task.empty()) name_.assign(task, '/');
    name_.append(opcode);
  } else if (const Name event = name_at(tdh::kEventNameAt); !event.empty()) {
    name_.append(event);
  } else if (!task.empty()) {
    name_.append(task, opcode.empty() ? "" : "/", opcode);
  }
  lines_after_.fill(0);
  add_properties(info, 0, value_at<std::uint32_t>(info, tdh::kTopLevelCountAt), 0);
}

bool EventDescription::add_properties(Bytes info, std::size_t first, std::size_t count, int depth) {
  using tdh::Property;
  const std::size_t known = std::min((info.size() - tdh::kPropertiesAt) / sizeof(Property), kMaxProperties);
  for (std::size_t index = first; index < first + count; ++index) {
    if (index >= known || depth > kDeepestStructure) return false;
    const auto property = value_at<Property>(info, tdh::kPropertiesAt + index * sizeof(Property));
    const auto has = [&](std::uint32_t flag) { return (property.flags & flag) != 0; };
    Amounts amounts;
    const auto add_amount = [&](std::string_view brackets, bool in_field, std::uint16_t number) {
      if (in_field && (number >= known || lines_after_[number] == 0)) return false;
      amounts.append(brackets[0], in_field ? "#" : "", in_field ? lines_after_[number] - 1 : number, brackets[1]);
      return true;
    };

    std::string_view type =
        has(Property::kStruct) ? "struct" : type_of(property.in_type, property.out_type, &Refinement::tdh);
    const bool is_address = type == "bin" && property.out_type == kTdhIpv6 && !has(Property::kLengthInField);
    if (is_address && (property.length == 0 || property.length == 16)) type = "ipv6";
    const bool has_length = has(Property::kLengthInField | Property::kFixedLength) || property.length != 0;
    if (has(Property::kStruct)) {
      add_amount("()", false, property.out_type);
    } else if (has_length && (type == "str" || type == "wstr" || type == "bin")) {
      if (!add_amount("()", has(Property::kLengthInField), property.length)) return false;
    }
    if (has(Property::kCountInField | Property::kFixedCount) || property.count > 1) {
      if (!add_amount("[]", has(Property::kCountInField), property.count)) return false;
    }
    if (!add_field(type, amounts, text_at(info, property.name_at))) return false;
    lines_after_[index] = line_count_;
    if (has(Property::kStruct) && !add_properties(info, property.in_type, property.out_type, depth + 1)) return false;
  }
  return true;
}

}  // namespace tacho::etw
