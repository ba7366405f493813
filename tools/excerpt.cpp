#include "tools/excerpt.hpp"

#include <algorithm>
#include <random>

#include "analysis/edit/cut.hpp"
#include "analysis/wording/text.hpp"
#include "tools/output/output.hpp"

namespace tacho {

Excerpt::Excerpt(const std::string& path, const RangeOptions& options) : source_(path) {
  if (!options.given()) return;
  Input source(path);
  const TimeRange range = options.within(source.trace());
  source_start_ = range.to;
  for (const Recording& each : source.trace().recordings()) source_start_ = std::min(source_start_, start_of(each));

  std::random_device random;
  cut_ = std::filesystem::temp_directory_path() / fmt::format("tacho-{:08x}{:08x}.tacho", random(), random());
  cut_trace(source.trace(), path, range, cut_.string());
  damage_ = source.trace().damage();
}

// Windows may refuse while the file is open, and the destructor then tries again.
void Excerpt::release() {
  std::error_code refused;
  if (!cut_.empty()) std::filesystem::remove(cut_, refused);
}

int Excerpt::finish(Input& input) const {
  const int status = input.finish();
  for (const std::string& damage : damage_) tell(source_ + " is damaged: " + damage);
  return damage_.empty() ? status : kExitDamaged;
}

}  // namespace tacho
