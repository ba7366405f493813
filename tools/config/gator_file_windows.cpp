#include <stdexcept>

#include "tools/config/gator_file.hpp"

namespace tacho {

GatorFile read_gator_file(const std::string& path, const XmlElement& /*root*/) {
  throw std::runtime_error(path + " is no WPR profile, and gator's counter files are for Linux alone");
}

}  // namespace tacho
