// The state that is needed to turn ftrace records into events. It lives in the recording's buffer, so that another
// process can finish the work after a kill. A zero-filled ledger is empty.
#pragma once

#include <array>
#include <cstdint>

#include "formats/buffer/buffer.hpp"

namespace tacho {

// A set-associative map of fixed size. Neither keys nor values may be 0. A full set evicts an old entry.
template <class Key, std::size_t kSets>
class LedgerMap {
 public:
  [[nodiscard]] std::uint32_t find(Key key) const {
    for (const Entry& entry : sets_[set_of(key)]) {
      if (entry.key == key) return entry.value;
    }
    return 0;
  }

  // A value of 0 removes the key.
  void set(Key key, std::uint32_t value) {
    auto& set = sets_[set_of(key)];
    Entry* place = value == 0 ? nullptr : &set[turn_++ % set.size()];
    for (Entry& entry : set) {
      if (entry.key == key) entry = {};
      if (entry.key == 0 && value != 0) place = &entry;
    }
    if (place != nullptr) *place = {key, value};
  }

  // Calls `visit(Key)`.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& set : sets_) {
      for (const Entry& entry : set) {
        if (entry.key != 0) visit(entry.key);
      }
    }
  }

 private:
  struct Entry {
    Key key;
    std::uint32_t value;
  };
  static std::size_t set_of(Key key) { return (key * 0x9e3779b97f4a7c15ULL >> 32) % kSets; }

  std::size_t turn_;
  std::array<std::array<Entry, 16>, kSets> sets_;
};

struct Tracepoint {
  // Which thread a record belongs to. After each role come the fields whose offsets are in `offsets`.
  enum class Role : std::uint8_t {
    none,
    task,          // of the task that raised it
    machine,       // of no task
    about_task,    // also of the task that it names: pid
    wake,          // pid
    task_switch,   // next_pid, prev_state, next_comm
    block_start,   // dev, sector
    block_split,   // dev, sector, new_sector
    block,         // of the thread that queued the I/O: dev, sector
    birth,         // pid, clone_flags
    death,         //
    clone_result,  // ret
    marker,        // buf
    probe,         // pid
  };

  Role role;
  std::array<std::uint16_t, 3> offsets;
  SiteId site;  // 0 for a tracepoint that is enabled only to follow threads or requests
};

// Reading a page removes it from the kernel, so it is read into this journal, and stays until its records are written.
struct PageJournal {
  struct Slot {
    Nanos last;  // the time of its last record; the slot is free once that has been routed
    std::uint32_t cpu;
  };

  Nanos routed_until;
  std::array<Slot, 256> slots;
  std::array<std::uint8_t, 1 << 20> pages;
};

struct FtraceLedger {
  bool system;
  bool in_namespace;           // the kernel's thread ids are not the process's
  std::uint32_t writer;        // the kernel's id of Tacho's own thread
  std::uint32_t live_threads;  // how many `threads` has
  Nanos clock_offset;
  std::uint64_t dropped;      // how many of the kernel's dropped records have been reported
  std::uint64_t unjournaled;  // records that have left the kernel and found no room in the journal
  SiteId wake_site;
  SiteId reason_site;
  SiteId lost_site;

  LedgerMap<std::uint32_t, 1024> threads;     // from the kernel's id to the process's
  LedgerMap<std::uint64_t, 512> requests;     // from a device and sector to the thread that queued I/O there
  std::array<Tracepoint, 16384> tracepoints;  // by id
  PageJournal journal;

  void set_thread(std::uint32_t kernel_id, std::uint32_t tid) {
    live_threads += static_cast<std::uint32_t>(tid != 0) - static_cast<std::uint32_t>(threads.find(kernel_id) != 0);
    threads.set(kernel_id, tid);
  }
};
static_assert(sizeof(FtraceLedger) <= BufferLayout::kLedgerBytes);

}  // namespace tacho
