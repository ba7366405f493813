// libtraceevent is for Linux alone.
#include "analysis/kernel/tracepoint_text.hpp"

namespace tacho {

TracepointText::TracepointText(std::string_view name, std::string_view /*format*/)
    : start_(std::string(name.substr(name.find('/') + 1)) + ": ") {}

std::string TracepointText::of(std::string_view /*record*/) const { return start_; }

}  // namespace tacho
