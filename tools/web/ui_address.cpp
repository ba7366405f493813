#include "tools/web/ui_address.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <stdexcept>

#include "analysis/wording/text.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLongest = 2000;  // std::regex uses stack in proportion to the text's length

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), lower);
  return text;
}

}  // namespace

UiAddress parse_ui_address(std::string_view text) {
  const std::regex form(R"((?:(https?)://)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?([/?][\w!$%&()*+,./:;=?@~-]*)?)",
                        std::regex::icase);
  const std::string address(trim(text.substr(0, text.find('#'))));
  std::smatch parts;
  std::uint16_t port = 0;
  if (address.size() > kLongest || !std::regex_match(address, parts, form) ||
      (parts[3].matched && !parse_number(parts.str(3), port))) {
    throw std::runtime_error("--ui: '" + label(text) + "' is not an address such as http://localhost:10000");
  }

  const std::string host = lowered(parts[2]);
  const bool plain = host == "localhost" || host == "127.0.0.1" || (port != 0 && port != 443);
  const std::string scheme = parts[1].matched ? lowered(parts[1]) : plain ? "http" : "https";
  std::string origin = scheme + "://" + host;
  if (port != 0 && port != (scheme == "http" ? 80 : 443)) origin += fmt::format(":{}", port);
  return {origin, origin + (parts.str(4).starts_with('/') ? "" : "/") + parts.str(4)};
}

}  // namespace tacho
