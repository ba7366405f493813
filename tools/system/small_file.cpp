#include "tools/system/small_file.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "collectors/etw/event.hpp"
#include "formats/bytes.hpp"
#include "tools/system/piped_input.hpp"

namespace tacho {

std::string read_small_file(const std::string& path) {
  constexpr std::size_t kLargestFile = 16 << 20;
  std::ifstream file(path == "-" ? seekable_path(path) : path, std::ios::binary);
  std::string bytes;
  for (std::array<char, 1 << 16> piece{}; file && bytes.size() <= kLargestFile;) {
    bytes.append(piece.data(), static_cast<std::size_t>(file.read(piece.data(), piece.size()).gcount()));
  }
  if (!file.is_open() || file.bad()) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  if (bytes.size() > kLargestFile) throw std::runtime_error(path + " is larger than the limit of 16 MiB");
  return bytes;
}

std::string read_small_text(const std::string& path) {
  std::string text = read_small_file(path);
  if (text.starts_with("\xfe\xff")) {
    for (std::size_t at = 1; at < text.size(); at += 2) std::swap(text[at - 1], text[at]);
  }
  if (text.starts_with("\xff\xfe")) {
    std::string room(2 * text.size(), '\0');
    text = etw::utf8_of(as_bytes(text), room);
  }
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

}  // namespace tacho
