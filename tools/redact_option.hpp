// --redact.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "formats/read/redaction.hpp"
#include "platform/text.hpp"
#include "tools/command.hpp"
#include "tools/output/output.hpp"

namespace tacho {

class RedactOption {
 public:
  Option option() {
    return {"--redact", &lists_, "Leave out the values of the arguments and metadata with this key; * is all strings",
            "KEY"};
  }

  // Null if the option was not given.
  std::shared_ptr<const Redaction> redaction() {
    if (redaction_ || lists_.empty()) return redaction_;
    redaction_ = std::make_shared<Redaction>();
    for (std::string_view list : lists_) {
      if (trim(list).empty()) throw std::runtime_error("--redact needs a key, such as token, or '*' for all strings");
      while (!list.empty()) redaction_->add(trim(take_until(list, ",")));
    }
    return redaction_;
  }

  // After the reading. A key that is mistyped would leave the secret in without a word.
  void tell_unused_keys() const {
    for (const std::string& key : redaction_ ? redaction_->unused_keys() : std::vector<std::string>())
      tell("--redact: nothing that was written has the key '" + key + "'");
  }

 private:
  std::vector<std::string> lists_;
  std::shared_ptr<Redaction> redaction_;
};

}  // namespace tacho
