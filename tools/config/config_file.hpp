// The file that a FILE[!NAME] argument names. It holds either WPR profiles or gator's counters.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/config/gator_file.hpp"
#include "tools/config/profile_translation.hpp"

namespace tacho {

class ConfigFile {
 public:
  // Throws, with the cause, if the file is of neither kind.
  explicit ConfigFile(const std::string& argument);
  ConfigFile(const ConfigFile&) = delete;
  ConfigFile& operator=(const ConfigFile&) = delete;

  [[nodiscard]] const std::optional<GatorFile>& gator() const { return gator_; }
  // The profiles that match NAME, starting with the one to record. Without NAME, all profiles in the file's order.
  [[nodiscard]] const std::vector<const WprPart*>& profiles() const { return chosen_; }

  // Sets the variables for a program to inherit, and reports the requests that cannot be met. Throws if `strict` is set
  // and the profile marks one of those Strict.
  void apply(bool strict) const;

 private:
  void apply_profile(bool strict) const;

  std::string path_;
  std::optional<GatorFile> gator_;
  std::vector<WprPart> profiles_;
  std::vector<const WprPart*> chosen_;
  const WprPart* to_record_ = nullptr;  // null if the user has to choose one with NAME
};

}  // namespace tacho
