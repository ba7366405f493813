// Has the pool's threads add up runs of plain scopes, in partial results that are merged at the end.
//
// Which runs go to which partial result varies, so a result must not depend on the order of what it is given.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "analysis/model/scope_walker.hpp"

namespace tacho {

// A run that any thread may read, for as long as it likes.
struct KeptRun {
  std::shared_ptr<const DecodedChunk> chunk;
  std::span<const Node> nodes;
  Origin thread;
  std::optional<std::uint64_t> fiber;
  bool may_recurse = false;
  bool is_unknown = false;

  KeptRun(const Thread& thread, const PlainRun& run);
};

class RunQueue {
 public:
  // A run of fewer nodes is added up sooner than it is handed to another thread.
  static constexpr std::size_t kShortestRun = 32;

  // Calls with one `part` never overlap. Parts are numbered from 0, and are fewer than the pool has threads.
  using AddRun = std::function<void(std::size_t part, const KeptRun& run)>;

  RunQueue(Trace& trace, AddRun add) : trace_(trace), add_(std::move(add)), parts_(trace.pool().size()) {}
  RunQueue(const RunQueue&) = delete;
  RunQueue& operator=(const RunQueue&) = delete;
  ~RunQueue();

  void push(const Thread& thread, const PlainRun& run);

  // Returns when all runs have been added.
  void finish();

 private:
  void start_batch();
  void wait_for_oldest();

  Trace& trace_;
  AddRun add_;
  std::vector<KeptRun> batch_;
  std::size_t batch_nodes_ = 0;
  std::size_t batch_chunks_ = 0;
  std::vector<std::mutex> parts_;
  std::size_t batches_ = 0;
  std::deque<std::future<void>> running_;
};

}  // namespace tacho
