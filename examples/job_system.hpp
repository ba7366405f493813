// A pool of threads for the examples. A flow links the scope that submits each job to the scope that runs it, which is
// what lets `tacho explain` name the job that a frame waited for.
#pragma once

#include <tacho/tacho.hpp>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

class JobSystem {
 public:
  explicit JobSystem(int workers) {
    for (int i = 0; i < workers; ++i) workers_.emplace_back([this, i] { work(i); });
  }

  // The workers finish the jobs that are left.
  ~JobSystem() {
    const std::lock_guard guard(mutex_);
    is_stopping_ = true;
    ready_.notify_all();
  }

  // `name` must outlive the job.
  template <class Work>
  std::future<void> submit(const char* name, Work work) {
    const std::lock_guard guard(mutex_);
    Job& job = jobs_.emplace_back(Job{name, ++submitted_, std::packaged_task<void()>(std::move(work))});
    TRACE_FLOW_BEGIN("job", job.id);
    ready_.notify_one();
    return job.task.get_future();
  }

 private:
  struct Job {
    const char* name;
    std::uint64_t id;
    std::packaged_task<void()> task;
  };

  void work(int number) {
    tacho::set_thread_name("worker " + std::to_string(number));
    for (std::unique_lock held(mutex_);; held.lock()) {
      ready_.wait(held, [this] { return !jobs_.empty() || is_stopping_; });
      if (jobs_.empty()) return;
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      held.unlock();
      TRACE_SCOPE(tacho::dynamic(job.name));
      TRACE_FLOW_END("job", job.id);
      job.task();
    }
  }

  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<Job> jobs_;
  std::uint64_t submitted_ = 0;
  bool is_stopping_ = false;
  std::vector<std::jthread> workers_;
};
