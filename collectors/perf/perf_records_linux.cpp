#include <algorithm>
#include <bit>

#include "collectors/perf/perf_records.hpp"

namespace tacho {
namespace {

using PerfWord = std::uint64_t;

constexpr PerfWord kTrailerFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                    PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

// The fields that a sample and the trailer of other records share, in the same order.
void read_origin(ByteReader& in, PerfWord fields, PerfRecord& record) {
  if ((fields & PERF_SAMPLE_TID) != 0) {
    record.pid = in.fixed<std::uint32_t>();
    record.tid = in.fixed<std::uint32_t>();
  }
  if ((fields & PERF_SAMPLE_TIME) != 0) record.time = in.fixed<PerfWord>();
  if ((fields & PERF_SAMPLE_ADDR) != 0) record.address = in.fixed<PerfWord>();
  if ((fields & PERF_SAMPLE_ID) != 0) record.id = in.fixed<PerfWord>();
  if ((fields & PERF_SAMPLE_STREAM_ID) != 0) in.fixed<PerfWord>();
  if ((fields & PERF_SAMPLE_CPU) != 0) record.cpu = static_cast<std::uint32_t>(in.fixed<PerfWord>());
}

void read_registers_and_stack(ByteReader& in, std::size_t register_count, PerfRecord& record) {
  if (in.fixed<PerfWord>() != PERF_SAMPLE_REGS_ABI_NONE) record.registers = in.bytes(register_count * sizeof(PerfWord));
  // The record has the size that was requested, the bytes, and then how many of them the kernel could fill.
  const Bytes room = in.bytes(in.fixed<PerfWord>());
  if (!room.empty()) record.stack = room.first(std::min<PerfWord>(in.fixed<PerfWord>(), room.size()));
}

bool read_sample(ByteReader in, PerfWord fields, std::size_t register_count, PerfRecord& record) {
  if ((fields & PERF_SAMPLE_IDENTIFIER) != 0) record.id = in.fixed<PerfWord>();
  if ((fields & PERF_SAMPLE_IP) != 0) record.ip = in.fixed<PerfWord>();
  read_origin(in, fields, record);
  if ((fields & PERF_SAMPLE_PERIOD) != 0) record.period = in.fixed<PerfWord>();
  const PerfWord depth = (fields & PERF_SAMPLE_CALLCHAIN) != 0 ? in.fixed<PerfWord>() : 0;
  if (depth > in.left() / sizeof(PerfWord)) return false;
  record.chain = in.bytes(depth * sizeof(PerfWord));
  if (register_count > 0) read_registers_and_stack(in, register_count, record);
  return in.ok() && (fields & PERF_SAMPLE_READ) == 0;
}

void read_subject(ByteReader& in, PerfRecord& record) {
  record.subject_pid = in.fixed<std::uint32_t>();
  record.subject_tid = in.fixed<std::uint32_t>();
}

void read_text(ByteReader& in, PerfRecord& record) {
  const std::string_view padded = as_text(in.bytes(in.left()));
  record.text = padded.substr(0, padded.find('\0'));
}

bool read_body(std::uint32_t type, ByteReader in, PerfRecord& record) {
  constexpr std::size_t kFileIdentityAndProtection = 32;
  switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      read_subject(in, record);
      for (PerfWord* field : {&record.address, &record.length, &record.offset}) *field = in.fixed<PerfWord>();
      if (type == PERF_RECORD_MMAP2) in.bytes(kFileIdentityAndProtection);
      read_text(in, record);
      break;
    case PERF_RECORD_COMM:
      read_subject(in, record);
      read_text(in, record);
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      record.subject_pid = in.fixed<std::uint32_t>();
      in.fixed<std::uint32_t>();
      record.subject_tid = in.fixed<std::uint32_t>();
      record.parent_tid = in.fixed<std::uint32_t>();
      break;
    case PERF_RECORD_LOST:
      in.fixed<PerfWord>();
      [[fallthrough]];
    case PERF_RECORD_LOST_SAMPLES:
      record.lost = in.fixed<PerfWord>();
      break;
    default:
      break;
  }
  return in.ok();
}

}  // namespace

std::optional<PerfRecord> decode_perf_record(const perf_event_header& header, Bytes body, std::uint64_t sample_type,
                                             std::size_t register_count) {
  PerfRecord record;
  if (header.type == PERF_RECORD_SAMPLE) {
    record.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return read_sample(ByteReader(body), sample_type, register_count, record) ? std::optional(record) : std::nullopt;
  }
  const std::size_t trailer_size =
      sizeof(PerfWord) * static_cast<std::size_t>(std::popcount(sample_type & kTrailerFields));
  if (body.size() < trailer_size) return std::nullopt;
  ByteReader trailer(body.last(trailer_size));
  read_origin(trailer, sample_type & kTrailerFields, record);
  if ((sample_type & PERF_SAMPLE_IDENTIFIER) != 0) record.id = trailer.fixed<PerfWord>();
  return read_body(header.type, ByteReader(body.first(body.size() - trailer_size)), record) ? std::optional(record)
                                                                                            : std::nullopt;
}

Bytes user_stack_of(const PerfRecord& sample, std::span<std::uint8_t> room) {
  ByteWriter stack(room);
  bool in_user = false;
  for (ByteReader in(sample.chain); in.left() > 0 && stack.size() + sizeof(PerfWord) <= room.size();) {
    const auto address = in.fixed<PerfWord>();
    if (address >= PERF_CONTEXT_MAX) {
      in_user = address == PERF_CONTEXT_USER;
    } else if (in_user) {
      // The chain starts where the interrupt came. A precise sample's `ip` is the instruction that caused it.
      stack.fixed(stack.size() == 0 && !sample.in_kernel && sample.ip != 0 ? sample.ip : address);
    }
  }
  return stack.written();
}

}  // namespace tacho
