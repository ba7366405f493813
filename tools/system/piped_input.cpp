#include "tools/system/piped_input.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "formats/write/trace_file.hpp"
#include "tools/system/host.hpp"

namespace tacho {
namespace {

class TemporaryCopy {
 public:
  TemporaryCopy() = default;
  TemporaryCopy(const TemporaryCopy&) = delete;
  TemporaryCopy& operator=(const TemporaryCopy&) = delete;
  ~TemporaryCopy() {
    file_ = {};
    remove_name();
  }

  void fill(std::FILE* source, const std::string& name) {
    folder_ = make_private_folder();
    path_ = (folder_ / "input").string();
    const std::string place = folder_.parent_path().string();
    file_ = File::create(path_.c_str(), 0600);
    // A file without a name is gone however this process ends.
    if (const std::string nameless = file_ ? path_of_descriptor(file_.descriptor()) : ""; !nameless.empty()) {
      path_ = nameless;
      remove_name();
    }

    FileSink sink(file_);
    std::vector<std::uint8_t> block(kBlockBytes);
    for (std::size_t size = 0; (size = std::fread(block.data(), 1, block.size(), source)) != 0;) {
      const Bytes bytes = Bytes(block).first(size);
      const bool is_first = sink.size() == 0;
      if (!sink.append(bytes))
        throw std::system_error(errno, std::generic_category(), "cannot copy " + name + " to " + place);
      // Stop if the first block has no chunk, so that an endless stream cannot fill the disk. The reader will say why.
      if (is_first && as_text(bytes).find(kChunkSignature) == std::string_view::npos) return;
    }
    if (std::ferror(source) != 0) throw std::system_error(errno, std::generic_category(), "cannot read " + name);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  static constexpr std::size_t kBlockBytes = 17 << 20;  // more than any text file that a command accepts

  void remove_name() {
    if (std::error_code kept; !folder_.empty()) std::filesystem::remove_all(std::exchange(folder_, {}), kept);
  }

  std::filesystem::path folder_;
  std::string path_;
  File file_;
};

struct CloseStream {
  void operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }
};

}  // namespace

std::string seekable_path(const std::string& path) {
  static std::map<std::string, TemporaryCopy> copies;
  if (const auto found = copies.find(path); found != copies.end()) return found->second.path();

  std::error_code absent;
  if (path == "-") {
    if (is_terminal(kStandardInput))
      throw std::runtime_error("- is standard input, which is a terminal; pipe a trace in");
    std::string redirected = path_of_descriptor(kStandardInput);
    if (std::filesystem::is_regular_file(redirected, absent)) return redirected;
    copies[path].fill(binary_standard_input(), "standard input");
  } else {
    if (!std::filesystem::is_fifo(path, absent)) return path;
    const std::unique_ptr<std::FILE, CloseStream> pipe(std::fopen(path.c_str(), "rb"));
    if (!pipe) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
    copies[path].fill(pipe.get(), path);
  }
  return copies[path].path();
}

}  // namespace tacho
