#include "tools/excerpt.hpp"

#include <random>

#include "analysis/edit/cut.hpp"
#include "analysis/edit/merge.hpp"

namespace tacho {

Excerpt::Excerpt(const std::vector<std::string>& paths, const RangeOptions& range, const OpenOptions& options)
    : source_(paths, options) {
  if (options.grouping == Grouping::one_group && source().has_several_files()) {
    if (const std::string problem = clock_problem(source()); !problem.empty()) throw std::runtime_error(problem);
  }
  if (!range.given()) return;
  const GroupRanges ranges = range.within(source());
  std::random_device random;
  cut_path_ = std::filesystem::temp_directory_path() / fmt::format("tacho-{:08x}{:08x}.tacho", random(), random());
  cut_trace(source(), ranges, cut_path_.string());
  source_.hide_progress();
  cut_.emplace(cut_path_.string());
  remove_file();  // now, so that an interrupt leaves none behind
}

// Windows may have refused to remove the file while it was open.
Excerpt::~Excerpt() {
  cut_.reset();
  remove_file();
}

void Excerpt::remove_file() {
  std::error_code refused;
  if (!cut_path_.empty()) std::filesystem::remove(cut_path_, refused);
}

int Excerpt::finish() { return std::max(cut_ ? cut_->finish() : kExitDone, source_.finish()); }

}  // namespace tacho
