#include "tools/output/json_writer.hpp"

#include <fmt/compile.h>

#include <cmath>

#include "analysis/wording/text.hpp"

namespace tacho {
namespace {

constexpr PrintableAscii kNeedNoEscape("\"\\");
constexpr std::size_t kLongestReal = 32;

}  // namespace

void JsonWriter::value(std::string_view text) {
  if (!kNeedNoEscape.has_all(text)) return raw(json_string(text));
  separate();
  out_.write('"', text, '"');
}

template <class Real>
void JsonWriter::real(Real number) {
  if (std::isnan(number)) return value("NaN");
  if (std::isinf(number)) return value(number > 0 ? "Infinity" : "-Infinity");
  separate();
  const std::size_t start = out_.size();
  out_.write_in_place(kLongestReal, [&](char* at) { return fmt::format_to(at, FMT_COMPILE("{}"), number); });
  // Without a point, a reader would take it for an integer and lose the sign of -0.
  if (out_.text().find_first_of(".e", start) == std::string_view::npos) out_.write(".0");
}

void JsonWriter::value(double number) { real(number); }
void JsonWriter::value(float number) { real(number); }

}  // namespace tacho
