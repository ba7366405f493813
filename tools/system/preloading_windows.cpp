#include "tools/system/preloading.hpp"

namespace tacho {

Preloading preload_into_children(const std::string& /*program*/) {
  return {.obstacle = "", .why_off = "only Linux has a preloaded library"};
}

}  // namespace tacho
