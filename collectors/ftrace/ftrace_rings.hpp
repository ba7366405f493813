// Reads the rings of a recording's tracefs instances, and puts their records in time order.
#pragma once

#include <span>

#include "collectors/common/collector_thread.hpp"
#include "collectors/ftrace/ftrace_ledger.hpp"
#include "collectors/ftrace/tracefs.hpp"
#include "formats/time.hpp"
#include "platform/mapping.hpp"

namespace tacho {

struct FtraceRecord {
  Nanos time;  // on the machine's CLOCK_MONOTONIC
  const std::uint8_t* data;
  std::uint32_t size;
  std::uint32_t cpu;
};

class FtraceRings {
 public:
  FtraceRings() = default;
  FtraceRings(const FtraceRings&) = delete;
  FtraceRings& operator=(const FtraceRings&) = delete;
  ~FtraceRings() { close(); }

  // How large to make each CPU's ring.
  static std::size_t ring_bytes();

  // Sets errno if it fails.
  bool add(const Message& instance, const CollectorThread& caller);
  void close();

  // Returns the records of the last keep() and all newer ones, at least up to `until` on the machine's clock.
  std::span<FtraceRecord> read(FtraceLedger& ledger, Nanos until);
  // Before the first read(), loads the journal's records that a dead process had read but not yet routed.
  void reclaim(const PageJournal& journal);
  // Keeps the records that were not handled, for the next read().
  void keep(std::span<FtraceRecord> rest);

  // Whether the last read() found a ring so full that the kernel may have dropped records.
  [[nodiscard]] bool were_filling() const { return filling_; }
  // How many records the kernel has dropped so far.
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  struct Ring {
    File pipe;
    FileStatus status;
    std::uint32_t cpu;
    std::size_t bytes;
    FixedText<128> folder;

    // The program may close a descriptor that is in its table and open another under the number.
    [[nodiscard]] bool is_ours() const { return pipe.status().value_or(FileStatus{}).same_file(status); }
  };

  bool allocate();
  // Indexes the records of the page at `used_` that are later than `after`, and returns the time of the last.
  Nanos index_page(std::uint32_t cpu, Nanos after = 0);
  [[nodiscard]] std::span<Ring> rings() const { return {reinterpret_cast<Ring*>(ring_memory_.data()), ring_count_}; }
  [[nodiscard]] std::span<FtraceRecord> records() const {
    return {reinterpret_cast<FtraceRecord*>(record_memory_.data()), record_count_};
  }

  Mapping ring_memory_;
  Mapping pages_;
  Mapping record_memory_;
  std::size_t ring_count_ = 0;
  std::size_t used_ = 0;
  std::size_t record_count_ = 0;
  bool filling_ = false;
};

}  // namespace tacho
