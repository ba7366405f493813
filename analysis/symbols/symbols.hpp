// Names addresses from what the trace carries, or else from the binaries on this machine.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/recording.hpp"

namespace tacho {

class Symbols {
 public:
  Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  // A folder of binaries and debug files, which is looked in before the recorded paths.
  static std::optional<std::string>& folder() {
    static std::optional<std::string> folder;
    return folder;
  }

  // Innermost first, and never empty. A binary whose build id is not the frame's gives nothing.
  std::vector<Symbol> find(const StackFrame& frame, bool is_return_address);

  // Every result of find() so far.
  [[nodiscard]] const std::map<ModuleKey, ModuleSymbols>& found() const { return found_; }

  // A sentence for each module so far that could not be used, or not be checked.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

 private:
  class Module;

  std::vector<Symbol> find_in_module(const StackFrame& frame, std::uint64_t address);

  std::map<ModuleKey, std::unique_ptr<Module>> modules_;
  std::map<ModuleKey, ModuleSymbols> found_;
  std::vector<std::string> problems_;
};

}  // namespace tacho
