// The records in a perf event's ring, whose layout depends on what the event asked for.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/bytes.hpp"

namespace tacho {

// A decoded record. Fields that the record lacks are 0. The views point into the record.
struct PerfRecord {
  // In every record: the thread that caused it, and when.
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  std::uint64_t id = 0;
  std::uint32_t cpu = 0;

  // In a sample.
  std::uint64_t ip = 0;
  std::uint64_t period = 0;
  Bytes chain;  // a u64 for each address or PERF_CONTEXT_ marker
  bool in_kernel = false;
  Bytes registers;  // outside the kernel: a u64 for each of the event's sample_regs_user
  Bytes stack;      // a copy, from the stack pointer upwards

  std::uint64_t lost = 0;  // records, by LOST, or samples, by LOST_SAMPLES

  // In the record of a mapping, a thread's name, a start or an exit: the thread that it describes.
  std::uint32_t subject_pid = 0;
  std::uint32_t subject_tid = 0;
  std::uint32_t parent_tid = 0;
  std::string_view text;  // the path or the name
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  std::uint64_t offset = 0;
};

// For an event with this `sample_type`, and with sample_id_all. Returns nothing if the record is too short, or is a
// sample with PERF_SAMPLE_READ. A `register_count` says that a sample's chain is followed by so many user registers and
// a stack.
std::optional<PerfRecord> decode_perf_record(const perf_event_header& header, Bytes body, std::uint64_t sample_type,
                                             std::size_t register_count = 0);

// A sample's stack outside the kernel as the kernel found it by frame pointers, innermost first, in `room`.
Bytes user_stack_of(const PerfRecord& sample, std::span<std::uint8_t> room);

}  // namespace tacho
