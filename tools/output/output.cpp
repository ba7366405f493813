#include "tools/output/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "formats/chunk.hpp"

namespace tacho {
namespace {

constexpr mode_t kOwnerOnly = 0600;

bool is_trace(const std::string& path) {
  std::string start(kFileSignature.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start == kFileSignature;
}

}  // namespace

void TextBuffer::grow(std::size_t size) { bytes_.resize(2 * (size_ + size)); }

Output::Output(const std::string& path, const std::string& input) : name_(path) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a size limit is an error like any other
  if (path == "-") {
    name_ = "standard output";
    descriptor_ = STDOUT_FILENO;
  } else {
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent) &&
        (std::filesystem::equivalent(path, input, absent) || is_trace(path))) {
      throw std::runtime_error(path + " is a trace or the input, and will not be overwritten; choose another output");
    }
    descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, kOwnerOnly);
    if (descriptor_ < 0) fail();
    owned_ = true;
    partial_ = std::filesystem::is_regular_file(std::filesystem::symlink_status(path, absent));
    // An earlier file keeps its mode through open(). File systems without modes refuse, and that is no failure.
    if (std::filesystem::is_regular_file(path, absent)) fchmod(descriptor_, kOwnerOnly);
  }
  terminal_ = isatty(descriptor_) != 0;
}

Output::~Output() {
  if (owned_) close(descriptor_);
  if (partial_) unlink(name_.c_str());
}

void Output::fail() const { throw std::system_error(errno, std::generic_category(), "cannot write " + name_); }

void Output::flush() {
  for (std::string_view rest = text(); !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  clear();
}

void Output::finish() {
  flush();
  if (std::exchange(owned_, false) && close(descriptor_) != 0) fail();
  partial_ = false;
}

}  // namespace tacho
