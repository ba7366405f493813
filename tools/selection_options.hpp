// --where and --by.
#pragma once

#include <string>
#include <vector>

#include "analysis/summary/scope_selection.hpp"
#include "platform/text.hpp"
#include "tools/command.hpp"

namespace tacho {

class SelectionOptions {
 public:
  Option where_option() {
    return {"--where", &where_, "Only frames, spans and scopes with this argument; also !=, <, >, and * in a value",
            "KEY=VALUE"};
  }
  Option by_option() {
    return {"--by", &by_, "A row for each value of this argument, or of metadata such as build or host", "KEY"};
  }

  // Throws if a condition is malformed.
  [[nodiscard]] ScopeSelection selection() const {
    ScopeSelection selection;
    for (std::string_view keys : by_) {
      do selection.by.emplace_back(trim(take_until(keys, ",")));
      while (!keys.empty());
    }
    for (const std::string& condition : where_) selection.where.add(condition);
    return selection;
  }

  // A sentence that says what was chosen, or nothing. It is not yet printable.
  [[nodiscard]] std::string description() const {
    std::string text;
    for (const std::string& condition : where_)
      text += (text.empty() ? "Only the frames, spans and scopes with " : " and ") + condition;
    return text.empty() ? text : text + ".";
  }

 private:
  std::vector<std::string> where_;
  std::vector<std::string> by_;
};

}  // namespace tacho
