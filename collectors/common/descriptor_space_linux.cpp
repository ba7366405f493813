#include "collectors/common/descriptor_space.hpp"

#include <cerrno>

#include "platform/sync.hpp"

namespace tacho {
namespace {

constexpr int kFreeForWriter = 32;

}  // namespace

DescriptorSpace::~DescriptorSpace() {
  const ErrnoKept kept;
  rlimit now{};
  if (limit_before_ && getrlimit(RLIMIT_NOFILE, &now) == 0 && now.rlim_cur == limit_before_->rlim_max)
    setrlimit(RLIMIT_NOFILE, &*limit_before_);
}

bool DescriptorSpace::raise_limit() {
  rlimit before{};
  if (limit_before_ || getrlimit(RLIMIT_NOFILE, &before) != 0) return false;
  const rlimit most{before.rlim_max, before.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &most) == 0) limit_before_ = before;
  return limit_before_.has_value();
}

bool DescriptorSpace::keep(File& file) {
  file.renumber(is_private_ ? kFreeForWriter : first_discreet_descriptor());
  if (is_private_ && file.descriptor() < kFreeForWriter && raise_limit()) file.renumber(kFreeForWriter);
  errno = EMFILE;
  // Of the program's own table, a collector takes at most a quarter.
  return is_private_ ? file.descriptor() >= kFreeForWriter : ++kept_ <= descriptor_limit() / 4;
}

}  // namespace tacho
