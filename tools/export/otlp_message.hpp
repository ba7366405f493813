// The parts of OpenTelemetry's ExportTraceServiceRequest, in protobuf. Requests that follow each other in a file read
// as one, so it is written in batches.
#pragma once

#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>

#include "formats/read/argument.hpp"
#include "formats/read/recording.hpp"
#include "tools/output/output.hpp"

namespace tacho::otlp {

struct SpanHead {
  Id trace;
  std::uint64_t id = 0;
  std::uint64_t parent = 0;  // 0 if there is none
  std::string_view name;
  Nanos begin = 0;  // both since 1970
  Nanos end = 0;
  bool is_server = false;
};

// Appends one span to a list of them, when it is destroyed at the latest.
class SpanWriter {
 public:
  SpanWriter(std::string& spans, const SpanHead& head);

  void add(const Argument& attribute);
  void add(std::string_view key, std::string_view text) { add({.key = key, .type = FieldType::string, .bytes = text}); }
  void add(std::string_view key, std::int64_t number) {
    add({.key = key, .type = FieldType::signed_integer, .bits = static_cast<std::uint64_t>(number)});
  }
  void add_flag(std::string_view key, bool flag) {
    add({.key = key, .type = FieldType::boolean, .bits = flag ? 1U : 0U});
  }

 private:
  protozero::pbf_writer list_;
  protozero::pbf_writer span_;
};

// Writes a list of spans, with the recording as their resource.
void write_spans(Output& out, const Recording& recording, const std::string& spans);

}  // namespace tacho::otlp
