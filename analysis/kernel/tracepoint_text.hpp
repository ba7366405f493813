// Prints a tracepoint's raw records as the kernel's text trace does, for a counter's regex.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct tep_handle;

namespace tacho {

class TracepointText {
 public:
  // `name` is "group/name".
  TracepointText(std::string_view name, std::string_view format);

  // The line, starting at the tracepoint's name. It is only that name on Windows, or if the format cannot be parsed.
  [[nodiscard]] std::string of(std::string_view record) const;

 private:
  std::string start_;
  std::shared_ptr<tep_handle> printer_;  // null if there is only the name
};

}  // namespace tacho
