// A regular expression from a trace, which may not take long whatever it says.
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
  // One that is bad matches nothing. So does any on Windows, which cannot make the text of a tracepoint's event either.
  explicit Regex(const std::string& pattern);

  [[nodiscard]] bool has_group() const;
  // If it matches some part of the text: the first group, or "" if it has none.
  [[nodiscard]] std::optional<std::string> search(const std::string& text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace tacho
