// Runs tasks on several threads. The thread that waits for a task runs tasks too, so a pool of one starts no thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace tacho {

class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads) : size_(threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] std::size_t size() const { return size_; }

  // Tasks start in the order in which they are added. The caller must wait for a task before anything that it uses
  // goes.
  std::future<void> start(std::function<void()> task);

  // Returns when the task has finished. Any exception of the task is still in the future.
  void wait(const std::future<void>& task);

  // Calls `task` with each index below `count`, and returns when all calls have.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  void work();
  bool run_next(std::unique_lock<std::mutex>& lock);

  std::size_t size_;
  std::mutex mutex_;  // guards all that follows
  std::condition_variable has_work_;
  std::deque<std::packaged_task<void()>> queue_;
  std::vector<std::thread> workers_;
  std::size_t idle_workers_ = 0;
  bool stopping_ = false;
};

}  // namespace tacho
