#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tacho::test {

// A new folder that any user may write to, removed with its contents.
class TempDir {
 public:
  explicit TempDir(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

  // The sorted names of the entries that end in `suffix`.
  [[nodiscard]] std::vector<std::string> names(std::string_view suffix = "") const;

 private:
  std::string path_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tacho::test
