#include "tools/output/json_writer.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/wording/text.hpp"

namespace tacho {

void JsonWriter::value(std::string_view text) {
  const auto plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
  if (!std::all_of(text.begin(), text.end(), plain)) return raw(json_string(text));
  raw("\"");
  out_.write(text);
  out_.write('"');
}

template <class Real>
void JsonWriter::real(Real number) {
  if (std::isnan(number)) return value("NaN");
  if (std::isinf(number)) return value(number > 0 ? "Infinity" : "-Infinity");
  separate();
  const std::size_t start = out_.text().size();
  out_.print("{}", number);
  // Without a point, a reader would take it for an integer and lose the sign of -0.
  if (out_.text().find_first_of(".e", start) == std::string_view::npos) out_.write(".0");
}

void JsonWriter::value(double number) { real(number); }
void JsonWriter::value(float number) { real(number); }

}  // namespace tacho
