#include "tools/output/trace_output.hpp"

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "formats/write/trace_file.hpp"
#include "tools/output/output.hpp"
#include "tools/system/host.hpp"

namespace tacho {

TraceOutput::TraceOutput(const std::string& path) : path_(path) {
  if (path.empty()) throw std::runtime_error("the output's name is empty");
  if (path != "-") return;
  if (is_terminal(kStandardOutput)) throw std::runtime_error("a trace is binary; write it to a file or a pipe");
  folder_ = make_private_folder();
  path_ = (folder_ / "trace.tacho").string();
}

// A trace that was not sent keeps its folder.
TraceOutput::~TraceOutput() {
  if (std::error_code kept; is_standard_output()) std::filesystem::remove(folder_, kept);
}

std::string TraceOutput::path(std::size_t copy) const {
  return copy == 0 ? path_ : std::string(sibling_of(path_, "copy-", copy + 1).view());
}

void TraceOutput::deliver(const std::string& trace, std::string_view program) {
  if (!is_standard_output() || std::exchange(sent_, true)) {
    return tell(fmt::format("wrote {} ({}){}{}", trace, show_size(std::filesystem::file_size(trace)),
                            program.empty() ? "" : " of ", printable(program)));
  }
  const File in = File::open(trace.c_str(), File::Access::read);
  if (!in) throw std::system_error(errno, std::generic_category(), trace);
  remove_file(trace.c_str());
  Output out;
  std::array<std::uint8_t, 1U << 16> block{};
  for (std::uint64_t at = 0, size = 0; (size = in.read_at(at, block)) != 0; at += size) {
    out.write(as_text(Bytes(block).first(size)));
    out.drain();
  }
  out.finish();
}

}  // namespace tacho
