// Working memory for one task. It is used again by later tasks, since fresh memory would cost page faults.
//
// A thread_local would do the same, but MinGW frees a thread's variables before it runs their destructors.
#pragma once

#include <list>
#include <mutex>

namespace tacho {

template <class T>
class Scratch {
 public:
  Scratch() {
    const std::lock_guard lock(mutex);
    if (spares.empty()) spares.emplace_back();
    own_.splice(own_.begin(), spares, spares.begin());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    const std::lock_guard lock(mutex);
    spares.splice(spares.begin(), own_);
  }

  T& operator*() { return own_.front(); }
  T* operator->() { return &own_.front(); }

 private:
  static inline std::mutex mutex;
  static inline std::list<T> spares;

  std::list<T> own_;
};

}  // namespace tacho
