// What the OS tells any user about the threads of their own process. Nothing here uses the heap.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/time.hpp"
#include "platform/file.hpp"

namespace tacho {

using ThreadName = FixedText<16>;

// The members have no initialisers, which would touch every page of a ThreadTable.
struct Task {
  std::uint32_t tid;
  std::uint32_t proc_id;  // its name in /proc, which may belong to an outer pid namespace
};

// Whether /proc belongs to this process's pid namespace, and so uses the same thread ids.
bool proc_is_ours();

class TaskList {
 public:
  TaskList();
  std::optional<Task> next();

 private:
  Directory folder_;
  bool ours_ = proc_is_ours();
};

// The id of a thread's CPU clock on Linux, which pthread_getcpuclockid() gives only for a pthread_t.
constexpr int cpu_clock_of(std::uint32_t tid) { return static_cast<int>(~tid << 3 | 6); }

// On Linux: one of a thread's small files in /proc, such as "stat". It is empty if it cannot be read.
std::string_view read_task_file(std::uint32_t proc_id, std::string_view name, std::span<char> buffer);

bool has_ended(std::uint32_t tid);

// Each of these returns nothing, or an empty value, if the thread has ended.
std::optional<Nanos> running_time_of(std::uint32_t tid);
std::optional<Nanos> waiting_time_of(std::uint32_t proc_id);  // on a run queue, up to the last time that it got a CPU
ThreadName name_of(std::uint32_t proc_id);
char state_of(std::uint32_t proc_id);  // the letter that ps shows, such as R, S or D
inline bool is_zombie(std::uint32_t proc_id) { return state_of(proc_id) == 'Z'; }

Nanos process_cpu_time();  // on Linux only
std::optional<Nanos> own_waiting_time();
ThreadName own_name();

// Finds the names of threads by their ids. It is quickest when they are asked for in the order in which they started.
class NameLookup {
 public:
  // Empty if the thread has ended.
  ThreadName find(std::uint32_t tid);

 private:
#ifndef _WIN32
  bool ours_ = proc_is_ours();
  std::optional<TaskList> tasks_;  // only where /proc has other ids
#endif
};

// The kernel stamps records with the machine's CLOCK_MONOTONIC. Returns the offset that our time namespace adds to it.
Nanos time_namespace_offset();

// On Linux: how many threads the process has, or 0 without /proc. It is much cheaper than listing them.
std::size_t thread_count();

}  // namespace tacho
