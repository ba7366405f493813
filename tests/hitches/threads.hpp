// The usual ways in which threads hand work to each other. None of them tells Tacho anything.
#pragma once

#include <semaphore.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "tests/hitches/scene.hpp"

namespace scene {

// Eight bytes at a time suit a pipe, a socket and an eventfd alike.
inline void send_number(int fd, std::int64_t number) { check(write(fd, &number, sizeof number) == sizeof number); }

inline std::int64_t receive_number(int fd) {
  std::int64_t number = 0;
  check(read(fd, &number, sizeof number) == sizeof number);
  return number;
}

class Semaphore {
 public:
  Semaphore() { sem_init(&count_, 0, 0); }
  ~Semaphore() { sem_destroy(&count_); }
  void post() { sem_post(&count_); }
  void wait() {
    while (sem_wait(&count_) != 0) {
    }
  }

 private:
  sem_t count_{};
};

// Threads that take jobs in order from one queue. The destructor lets them finish every job.
class Workers {
 public:
  explicit Workers(const char* name, int count = 1) {
    for (int i = 0; i < count; ++i)
      threads_.emplace_back([this, name] {
        tacho::set_thread_name(name);
        for (auto job = take(); job.valid(); job = take()) job();
      });
  }

  ~Workers() {
    for (std::size_t i = 0; i < threads_.size(); ++i) push({});  // an empty job ends one thread
  }

  std::future<void> start(std::function<void()> function) {
    Job job(std::move(function));
    auto result = job.get_future();
    push(std::move(job));
    return result;
  }

 private:
  using Job = std::packaged_task<void()>;

  void push(Job job) {
    {
      const std::lock_guard hold(mutex_);
      jobs_.push_back(std::move(job));
    }
    queued_.notify_one();
  }

  Job take() {
    std::unique_lock lock(mutex_);
    queued_.wait(lock, [&] { return !jobs_.empty(); });
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  std::mutex mutex_;
  std::condition_variable queued_;
  std::deque<Job> jobs_;
  std::vector<std::jthread> threads_;  // last, so that they are joined before the queue is destroyed
};

// A thread that repeats one step until the result is destroyed.
inline std::jthread repeat(const char* name, const std::function<void()>& step) {
  return std::jthread([=](const std::stop_token& stop) {
    tacho::set_thread_name(name);
    while (!stop.stop_requested()) step();
  });
}

}  // namespace scene
