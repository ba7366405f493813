#include "tools/web/view_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/web/desktop.hpp"

namespace tacho {

std::string view_command(const std::string& path, TimeRange range) {
  const auto seconds = [](Nanos time) {
    const Nanos micros = std::max<Nanos>(time, 0) / 1000;
    std::string text = fmt::format("{}.{:06}", micros / 1'000'000, micros % 1'000'000);
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
    return text + "s";
  };
  return fmt::format("tacho view {} --from {} --to {}",
                     shell_word(path.starts_with('-') && path != "-" ? "./" + path : path), seconds(range.from),
                     seconds(range.to + 999));
}

}  // namespace tacho
