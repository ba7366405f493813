#include "tools/config/xml.hpp"

#ifdef TACHO_WITHOUT_XML

tacho::XmlElement tacho::read_xml(const std::string& path) {
  throw std::runtime_error("this build lacks pugixml, and cannot read " + path);
}

#else

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <pugixml.hpp>

#include "tools/system/small_file.hpp"

namespace tacho {
namespace {

constexpr int kDeepest = 64;

// pugixml gives offsets, not line numbers, and counts them in the UTF-8 to which it converts the file.
std::vector<std::size_t> line_ends(std::string_view bytes, pugi::xml_encoding encoding) {
  const bool big_endian = encoding == pugi::encoding_utf16_be || encoding == pugi::encoding_utf32_be;
  std::size_t width = encoding == pugi::encoding_utf16_le || encoding == pugi::encoding_utf16_be ? 2 : 1;
  if (encoding == pugi::encoding_utf32_le || encoding == pugi::encoding_utf32_be) width = 4;

  std::vector<std::size_t> ends;
  std::size_t offset = 0;
  std::uint32_t previous = 0;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    std::uint32_t unit = 0;
    for (std::size_t byte = 0; byte < width; ++byte) {
      unit = unit << 8 | static_cast<std::uint8_t>(bytes[at + (big_endian ? byte : width - 1 - byte)]);
    }
    if (unit == '\r' || (unit == '\n' && previous != '\r')) ends.push_back(offset);
    previous = unit;
    const bool is_half_of_pair = unit >> 11 == 0x1b;
    ++offset;
    if (encoding == pugi::encoding_utf8) continue;
    for (const std::uint32_t limit : {0x80U, 0x800U, 0x10000U}) offset += unit >= limit ? 1 : 0;
    if (is_half_of_pair) --offset;
  }
  return ends;
}

struct XmlText {
  const std::string& path;
  std::vector<std::size_t> ends;

  [[nodiscard]] std::size_t line_at(std::ptrdiff_t offset) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(ends, static_cast<std::size_t>(offset)) - ends.begin()) +
           1;
  }

  [[nodiscard]] XmlElement copy(const pugi::xml_node& node, int depth) const {
    XmlElement element{node.name(), line_at(node.offset_debug()), {}, {}};
    if (depth > kDeepest) refuse_line(path, element.line, fmt::format("elements nest past the limit of {}", kDeepest));
    for (const pugi::xml_attribute& attribute : node.attributes()) {
      if (element.attributes.emplace(attribute.name(), attribute.value()).second) continue;
      refuse_line(path, element.line, fmt::format("<{}> has {} twice", element.name, attribute.name()));
    }
    for (const pugi::xml_node& child : node.children()) {
      if (child.type() == pugi::node_element) element.children.push_back(copy(child, depth + 1));
    }
    return element;
  }
};

}  // namespace

XmlElement read_xml(const std::string& path) {
  const std::string bytes = read_small_file(path);
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(bytes.data(), bytes.size());
  const XmlText source{path, line_ends(bytes, parsed.encoding)};
  if (!parsed) refuse_line(path, source.line_at(parsed.offset), parsed.description());
  const pugi::xml_node root = document.document_element();
  if (const pugi::xml_node more = root.next_sibling(); more.type() == pugi::node_element) {
    refuse_line(path, source.line_at(more.offset_debug()),
                fmt::format("<{}> comes after the end of <{}>", more.name(), root.name()));
  }
  return source.copy(root, 1);
}

}  // namespace tacho

#endif
