#include "tools/export/otlp_message.hpp"

#include <array>

#include "analysis/model/recording_labels.hpp"
#include "analysis/wording/argument_text.hpp"
#include "analysis/wording/text.hpp"

namespace tacho::otlp {
namespace {

using protozero::pbf_writer;

// The numbers of each message's fields.
constexpr int kResourceSpans = 1;
enum ResourceSpansField { kResource = 1, kScopeSpans };
constexpr int kResourceAttributes = 1;
enum ScopeSpansField { kInstrumentation = 1, kSpans };
enum InstrumentationField { kLibraryName = 1, kLibraryVersion };
enum SpanField { kTraceId = 1, kSpanId, kParentId = 4, kName, kKind, kStart, kEnd, kAttributes };
enum KeyValueField { kKey = 1, kValue };
enum AnyValueField { kString = 1, kBool, kInteger, kDouble };

enum SpanKind { kInternal = 1, kServer };

void add_text(pbf_writer& message, int field, std::string_view bytes) {
  kPrintableAscii.has_all(bytes) ? message.add_string(field, bytes.data(), bytes.size())
                                 : message.add_string(field, valid_utf8(bytes));
}

// An id is its bytes in the order in which its hex digits are written.
template <std::size_t kWords>
void add_id(pbf_writer& message, int field, const std::array<std::uint64_t, kWords>& words) {
  std::array<char, 8 * kWords> bytes{};
  for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = static_cast<char>(words[at / 8] >> (56 - at % 8 * 8));
  message.add_bytes(field, bytes.data(), bytes.size());
}

// A value that is null or withheld is left out.
void add_attribute(pbf_writer& message, int field, const Argument& argument) {
  if (argument.null) return;
  pbf_writer pair(message, field);
  add_text(pair, kKey, argument.key);
  pbf_writer value(pair, kValue);
  const bool is_integer = argument.type == FieldType::signed_integer ||
                          (argument.type == FieldType::unsigned_integer && argument.as_signed() >= 0);
  if (is_integer) {
    value.add_int64(kInteger, argument.as_signed());
  } else if (argument.type == FieldType::boolean) {
    value.add_bool(kBool, argument.bits != 0);
  } else if (storage_of(argument.type) == FieldStorage::fixed) {
    value.add_double(kDouble, argument.as_double());
  } else if (argument.type == FieldType::string && !argument.cut) {
    add_text(value, kString, argument.bytes);
  } else {
    add_text(value, kString, argument_text(argument));
  }
}

// The metadata may give the standard attributes, such as `service.name`, other values.
void add_resource(pbf_writer& message, const Recording& recording) {
  const std::string id = id_text(recording);
  const auto text = [](std::string_view key, std::string_view value) {
    return Argument{.key = key, .type = FieldType::string, .bytes = value, .null = value.empty()};
  };
  std::vector<Argument> attributes = {text("service.name", recording.program),
                                      text("service.instance.id", id),
                                      text("host.name", recording.host),
                                      text("os.type", recording.system),
                                      {.key = "process.pid", .bits = recording.os_pid, .null = !recording.described}};
  for (const auto& [key, value] : recording.metadata) attributes.push_back(text(key, value));
  pbf_writer resource(message, kResource);
  for (const Argument& attribute : attributes) {
    if (find_argument(attributes, attribute.key) == &attribute) add_attribute(resource, kResourceAttributes, attribute);
  }
}

}  // namespace

SpanWriter::SpanWriter(std::string& spans, const SpanHead& head) : list_(spans), span_(list_, kSpans) {
  add_id<2>(span_, kTraceId, {head.trace.high, head.trace.low});
  add_id<1>(span_, kSpanId, {head.id});
  if (head.parent != 0) add_id<1>(span_, kParentId, {head.parent});
  add_text(span_, kName, head.name);
  span_.add_enum(kKind, head.is_server ? kServer : kInternal);
  span_.add_fixed64(kStart, static_cast<std::uint64_t>(head.begin));
  span_.add_fixed64(kEnd, static_cast<std::uint64_t>(head.end));
}

void SpanWriter::add(const Argument& attribute) { add_attribute(span_, kAttributes, attribute); }

void write_spans(Output& out, const Recording& recording, const std::string& spans) {
  if (spans.empty()) return;
  std::string library;
  {
    pbf_writer list(library);
    pbf_writer instrumentation(list, kInstrumentation);
    instrumentation.add_string(kLibraryName, "tacho");
    instrumentation.add_string(kLibraryVersion, TACHO_VERSION);
  }
  std::string head;
  pbf_writer head_writer(head);
  add_resource(head_writer, recording);

  // The spans are not copied into their two enclosing messages, so those get their headers here.
  const auto header = [](int field, std::size_t size) {
    std::string bytes(1, static_cast<char>(field << 3 | 2));
    protozero::add_varint_to_buffer(&bytes, size);
    return bytes;
  };
  head += header(kScopeSpans, library.size() + spans.size()) + library;
  out.write(header(kResourceSpans, head.size() + spans.size()), head, spans);
  out.drain();
}

}  // namespace tacho::otlp
