#include "analysis/summary/run_queue.hpp"

#include <algorithm>

namespace tacho {
namespace {

// A batch must be worth a task, and must not keep many chunks in memory.
constexpr std::size_t kBatchNodes = 32 << 10;
constexpr std::size_t kBatchChunks = 4;

// Each part may have a row for every name, so there are only as many parts as have this many rows between them.
constexpr std::size_t kRowsInAllParts = 64 << 10;

}  // namespace

KeptRun::KeptRun(const Thread& thread, const PlainRun& run)
    : chunk(*run.chunk),
      nodes(run.nodes()),
      thread(thread),
      fiber(thread.fiber ? std::optional(thread.fiber->id) : std::nullopt),
      may_recurse(run.may_recurse),
      is_unknown(run.is_unknown) {}

RunQueue::~RunQueue() {
  for (const std::future<void>& batch : running_) trace_.pool().wait(batch);
}

void RunQueue::push(const Thread& thread, const PlainRun& run) {
  const auto has_chunk = [&](const KeptRun& kept) { return kept.chunk == *run.chunk; };
  const std::span recent = std::span(batch_).last(std::min(batch_.size(), 2 * kBatchChunks));
  if (std::ranges::none_of(recent, has_chunk)) ++batch_chunks_;
  batch_nodes_ += batch_.emplace_back(thread, run).nodes.size();
  if (batch_nodes_ >= kBatchNodes || batch_chunks_ >= kBatchChunks) start_batch();
}

void RunQueue::start_batch() {
  while (running_.size() >= 2 * parts_.size()) wait_for_oldest();
  const std::size_t parts = std::clamp<std::size_t>(kRowsInAllParts / trace_.names().size(), 1, parts_.size());
  running_.push_back(
      trace_.pool().start([this, parts, fallback = batches_++ % parts, runs = std::move(batch_)]() mutable {
        std::size_t part = 0;
        while (part < parts && !parts_[part].try_lock()) ++part;
        if (part == parts) parts_[part = fallback].lock();
        const std::lock_guard lock(parts_[part], std::adopt_lock);
        for (const KeptRun& run : runs) add_(part, run);
        runs.clear();
      }));
  batch_.clear();
  batch_nodes_ = batch_chunks_ = 0;
}

void RunQueue::wait_for_oldest() {
  std::future<void> oldest = std::move(running_.front());
  running_.pop_front();
  trace_.pool().wait(oldest);
  oldest.get();
}

void RunQueue::finish() {
  if (!batch_.empty()) start_batch();
  while (!running_.empty()) wait_for_oldest();
}

}  // namespace tacho
