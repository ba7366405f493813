#include "tools/output/trace_output.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "formats/trace_file.hpp"
#include "tools/output/output.hpp"
#include "tools/output/text.hpp"
#include "tools/output/units.hpp"

namespace tacho {

TraceOutput::TraceOutput(const std::string& path) : path_(path) {
  if (path.empty()) throw std::runtime_error("the output's name is empty");
  if (path != "-") return;
  if (isatty(STDOUT_FILENO) != 0) throw std::runtime_error("a trace is binary; write it to a file or a pipe");
  std::string folder = std::filesystem::temp_directory_path() / "tacho-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::system_error(errno, std::generic_category(), folder);
  folder_ = folder;
  path_ = folder_ / "trace.tacho";
}

// A trace that was not sent keeps its folder.
TraceOutput::~TraceOutput() {
  if (is_standard_output()) rmdir(folder_.c_str());
}

std::string TraceOutput::path(std::size_t copy) const {
  return copy == 0 ? path_ : std::string(sibling_of(path_, "copy-", copy + 1).view());
}

void TraceOutput::deliver(const std::string& trace) {
  if (!is_standard_output() || std::exchange(sent_, true)) {
    return tell(fmt::format("wrote {} ({})", trace, show_size(std::filesystem::file_size(trace))));
  }
  std::ifstream in(trace, std::ios::binary);
  if (!in) throw std::system_error(errno, std::generic_category(), trace);
  std::filesystem::remove(trace);
  Output out;
  for (std::array<char, 1U << 16> block{}; in.read(block.data(), block.size()).gcount() > 0; out.drain()) {
    out.write({block.data(), static_cast<std::size_t>(in.gcount())});
  }
  out.finish();
}

}  // namespace tacho
