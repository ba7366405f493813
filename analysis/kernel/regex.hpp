// A regular expression that comes from a trace. It is not trusted, so matching takes linear time.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace re2 {
class RE2;
}

namespace tacho {

class Regex {
 public:
  // An invalid pattern matches nothing. On Windows no pattern matches, since tracepoints cannot be printed there.
  explicit Regex(const std::string& pattern);

  [[nodiscard]] bool has_group() const;
  // If it matches some part of the text: the first group, or "" if it has none.
  [[nodiscard]] std::optional<std::string> search(const std::string& text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace tacho
