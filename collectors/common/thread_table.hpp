// What the scheduler collectors remember of each thread. It must live in a Mapped.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "collectors/common/tasks.hpp"

namespace tacho {

// A thread's totals at one instant.
struct ThreadSample {
  std::uint32_t tid;
  Nanos time;
  Nanos running;
  Nanos waiting;
};

struct ThreadEntry {
  enum class State : std::uint8_t { unknown, born, running, off_cpu };

  Task task;
  std::array<char, 16> name;

  // The totals that have been accounted for. They are 0 for a thread born during the recording.
  Nanos running;
  Nanos waiting;
  Nanos accounted_at;  // when TotalsCollector last wrote its totals
  bool ended;          // the thread has left its final totals in LastSamples

  State state;    // as SwitchCollector last saw it
  bool has_ring;  // of ThreadRings
  bool is_named;  // SwitchCollector has written its name

  std::uint32_t next;  // in its bucket, or in the free list

  [[nodiscard]] std::string_view name_text() const { return name.data(); }
  void set_name(std::string_view text) { name[text.copy(name.data(), name.size() - 1)] = '\0'; }
};

class ThreadTable {
 public:
  ThreadEntry* find(std::uint32_t tid);
  // Returns null if the table is full.
  ThreadEntry* find_or_add(std::uint32_t tid);
  void remove(std::uint32_t tid);

  // `visit(ThreadEntry&)` may remove the entry.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (std::uint32_t i = 1; i <= used_; ++i) {
      if (entries_[i].task.tid != 0) visit(entries_[i]);
    }
  }

 private:
  std::uint32_t* link_to(std::uint32_t tid);

  std::uint32_t used_ = 0;
  std::uint32_t free_ = 0;
  std::array<std::uint32_t, 4096> buckets_;
  std::array<ThreadEntry, 65536> entries_;  // index 0 is unused, and means none
};

}  // namespace tacho
