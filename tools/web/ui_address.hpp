// The address of a Perfetto UI.
#pragma once

#include <string>
#include <string_view>

namespace tacho {

struct UiAddress {
  std::string origin;  // as a browser spells it in a message
  std::string page;    // without a fragment; holds no space or quotation mark
};

// Takes an address as it is typed or copied from a browser. Throws if it is not an HTTP or HTTPS address.
UiAddress parse_ui_address(std::string_view text);

}  // namespace tacho
