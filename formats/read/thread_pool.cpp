#include "formats/read/thread_pool.hpp"

#include <atomic>

namespace tacho {

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

std::future<void> ThreadPool::start(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  std::future<void> done = queue_.emplace_back(std::move(task)).get_future();
  // Workers start only when tasks pile up, so a small trace is read without any.
  if (queue_.size() > idle_workers_ + 1 && workers_.size() + 1 < size_) {
    try {
      workers_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      size_ = workers_.size() + 1;  // the system allows no more threads
    }
  }
  lock.unlock();
  has_work_.notify_one();
  return done;
}

bool ThreadPool::run_next(std::unique_lock<std::mutex>& lock) {
  if (queue_.empty()) return false;
  std::packaged_task<void()> task = std::move(queue_.front());
  queue_.pop_front();
  lock.unlock();
  task();
  task = {};
  lock.lock();
  return true;
}

void ThreadPool::work() {
  for (std::unique_lock lock(mutex_); !stopping_;) {
    if (run_next(lock)) continue;
    ++idle_workers_;
    has_work_.wait(lock);
    --idle_workers_;
  }
}

void ThreadPool::wait(const std::future<void>& task) {
  while (task.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    if (std::unique_lock lock(mutex_); !run_next(lock)) break;
  }
  task.wait();
}

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> loops(std::min(count, size_));
  for (std::future<void>& loop : loops) {
    loop = start([&] {
      for (std::size_t index = next++; index < count; index = next++) task(index);
    });
  }
  for (const std::future<void>& loop : loops) wait(loop);
  for (std::future<void>& loop : loops) loop.get();
}

}  // namespace tacho
