#include "collectors/common/thread_table.hpp"

#include <utility>

namespace tacho {

std::uint32_t* ThreadTable::link_to(std::uint32_t tid) {
  std::uint32_t* link = &buckets_[tid % buckets_.size()];
  while (*link != 0 && entries_[*link].task.tid != tid) link = &entries_[*link].next;
  return link;
}

ThreadEntry* ThreadTable::find(std::uint32_t tid) {
  const std::uint32_t index = *link_to(tid);
  return index == 0 ? nullptr : &entries_[index];
}

ThreadEntry* ThreadTable::find_or_add(std::uint32_t tid) {
  std::uint32_t* link = link_to(tid);
  if (*link == 0) {
    if (tid == 0 || (free_ == 0 && used_ + 1 == entries_.size())) return nullptr;
    *link = free_ != 0 ? std::exchange(free_, entries_[free_].next) : ++used_;
    entries_[*link] = {};
    entries_[*link].task.tid = tid;
  }
  return &entries_[*link];
}

void ThreadTable::remove(std::uint32_t tid) {
  std::uint32_t* link = link_to(tid);
  if (*link == 0) return;
  const std::uint32_t index = std::exchange(*link, entries_[*link].next);
  entries_[index].task.tid = 0;
  entries_[index].next = std::exchange(free_, index);
}

}  // namespace tacho
