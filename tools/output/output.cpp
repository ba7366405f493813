#include "tools/output/output.hpp"

#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "analysis/edit/open_traces.hpp"
#include "analysis/wording/text.hpp"
#include "platform/file.hpp"
#include "tools/system/host.hpp"

namespace tacho {

Output::Output(const std::string& path, const std::string& input) : name_(path) {
  if (path == "-") {
    name_ = "standard output";
    descriptor_ = kStandardOutput;
  } else {
    const std::optional<FileStatus> there = file_status(path.c_str());
    const std::optional<FileStatus> read = file_status(input.c_str());
    if (there && there->kind == FileStatus::Kind::regular &&
        ((read && read->same_file(*there)) || starts_as_trace(path))) {
      throw std::runtime_error(path + " is a trace or the input, and will not be overwritten; choose another output");
    }
    descriptor_ = open_output(path);
    if (descriptor_ < 0) fail();
    owned_ = true;
    const std::optional<FileStatus> made = file_status(path.c_str(), File::Links::refuse);
    partial_ = made && made->kind == FileStatus::Kind::regular;
  }
  terminal_ = tacho::is_terminal(descriptor_);
}

Output::~Output() {
  if (writing_.valid()) writing_.wait();
  if (owned_) close_output(descriptor_);
  if (partial_) remove_file(name_.c_str());
}

void Output::fail() const { throw std::system_error(errno, std::generic_category(), "cannot write " + name_); }

void Output::start_writing() {
  if (writing_.valid()) writing_.get();
  std::swap<TextBuffer>(*this, full_);
  clear();
  writing_ = std::async(std::launch::async | std::launch::deferred, [this] {
    if (!write_all(descriptor_, full_.text())) fail();
  });
}

void Output::flush() {
  if (writing_.valid()) writing_.get();
  if (!write_all(descriptor_, text())) fail();
  clear();
}

void Output::finish() {
  flush();
  if (std::exchange(owned_, false) && !close_output(descriptor_)) fail();
  partial_ = false;
}

void tell(std::string_view message) { write_all(kStandardError, "tacho: " + printable(message) + "\n"); }

}  // namespace tacho
