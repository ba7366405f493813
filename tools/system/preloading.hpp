// Makes the programs that this one starts load Tacho's preloaded library, which records those without trace points.
#pragma once

#include <string>

namespace tacho {

// Each is empty if there is no such problem.
struct Preloading {
  std::string obstacle;  // why this program will not be recorded
  std::string why_off;   // why only programs that link Tacho will be
};

// Sets the environment up for running `program`.
Preloading preload_into_children(const std::string& program);

}  // namespace tacho
