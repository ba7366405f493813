#include "collectors/ftrace/ftrace_rings.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <memory>
#include <tuple>

#include "collectors/common/descriptor_space.hpp"
#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "platform/cpu_set.hpp"

namespace tacho {
namespace {

constexpr std::size_t kInstanceBytes = 32 << 20;
constexpr std::size_t kSmallestRing = 128 << 10;
constexpr std::size_t kLargestRing = 4 << 20;
constexpr std::size_t kPagesBytes = 3 * kInstanceBytes;
constexpr std::size_t kSmallestEntry = 12;
constexpr std::size_t kMaxRings = 2 * CpuSet::kMaxCpus;

// The types of entry, from tracefs's events/header_event.
constexpr std::uint32_t kLongRecord = 0;
constexpr std::uint32_t kPadding = 29;
constexpr std::uint32_t kTimeExtend = 30;
constexpr std::uint32_t kTimeStamp = 31;
constexpr int kTypeBits = 5;
constexpr int kDeltaBits = 27;

}  // namespace

// The kernel gives a ring only to CPUs that have been online, though it lists every possible one.
std::size_t FtraceRings::ring_bytes() {
  return std::clamp(kInstanceBytes / std::max<std::size_t>(CpuSet::online().count(), 1), kSmallestRing, kLargestRing);
}

bool FtraceRings::allocate() {
  if (!ring_memory_) ring_memory_ = Mapping::anonymous(kMaxRings * sizeof(Ring));
  if (!pages_) pages_ = Mapping::anonymous(kPagesBytes);
  if (!record_memory_) record_memory_ = Mapping::anonymous(kPagesBytes / kSmallestEntry * sizeof(FtraceRecord));
  return ring_memory_ && pages_ && record_memory_;
}

bool FtraceRings::add(const Message& instance, const CollectorThread& caller) {
  if (!allocate()) return false;
  const std::size_t before = ring_count_;
  const std::size_t bytes = ring_bytes();
  DescriptorSpace space(caller);
  Directory cpus(Message::of(instance, "/per_cpu").c_str());
  while (const char* name = cpus.next()) {
    Ring ring{{}, {}, 0, bytes, FixedText<128>::of(instance, "/per_cpu/", name)};
    if (ring_count_ == kMaxRings || !parse_number(std::string_view(name).substr(3), ring.cpu)) continue;
    ring.pipe = File::open(Message::of(ring.folder, "/trace_pipe_raw").c_str(), File::Access::read);
    // A CPU that has never been online has no ring.
    if (!ring.pipe && errno == ENODEV) continue;
    if (!ring.pipe || !space.keep(ring.pipe)) return false;
    ring.status = ring.pipe.status().value_or(FileStatus{});
    new (rings().data() + ring_count_++) Ring(std::move(ring));
  }
  return ring_count_ > before;
}

void FtraceRings::close() {
  for (Ring& ring : rings()) {
    if (!ring.is_ours()) ring.pipe.release();
  }
  std::ranges::destroy(rings());
  ring_count_ = 0;
}

// A page is its first time, its size with some flags, and entries whose head is a type or size and a time delta.
Nanos FtraceRings::index_page(std::uint32_t cpu, Nanos after) {
  ByteReader header(pages_.bytes().subspan(std::exchange(used_, used_ + page_size()), page_size()));
  Nanos last = 0;
  auto time = header.fixed<std::uint64_t>();
  const std::uint64_t size = header.fixed<std::uint64_t>() & ((1U << kDeltaBits) - 1);
  for (ByteReader in(header.bytes(size)); in.left() > 0;) {
    const auto head = in.fixed<std::uint32_t>();
    const std::uint32_t type = head & ((1U << kTypeBits) - 1);
    const std::uint64_t delta = head >> kTypeBits;
    if (type == kPadding && delta == 0) break;
    if (type == kTimeExtend || type == kTimeStamp) {
      time = (type == kTimeExtend ? time : 0) + (std::uint64_t{in.fixed<std::uint32_t>()} << kDeltaBits) + delta;
      continue;
    }
    time += delta;
    if (time > kMaxTime) break;  // the page comes from a damaged buffer
    const Bytes body = in.bytes(type == kLongRecord || type == kPadding ? in.fixed<std::uint32_t>() - 4 : 4 * type);
    if (type == kPadding || body.size() < kSmallestEntry - sizeof head) continue;
    last = static_cast<Nanos>(time);
    if (last <= after) continue;
    ++record_count_;
    records().back() = {last, body.data(), static_cast<std::uint32_t>(body.size()), cpu};
  }
  return last;
}

void FtraceRings::reclaim(const PageJournal& journal) {
  const std::size_t page = page_size();
  for (std::size_t slot = 0; slot < journal.pages.size() / page && allocate(); ++slot) {
    if (journal.slots[slot].last <= journal.routed_until) continue;
    std::copy_n(journal.pages.data() + slot * page, page, pages_.data() + used_);
    index_page(journal.slots[slot].cpu, journal.routed_until);
  }
}

std::span<FtraceRecord> FtraceRings::read(FtraceLedger& ledger, Nanos until) {
  PageJournal& journal = ledger.journal;
  const std::size_t page = page_size();
  const std::size_t slots = journal.pages.size() / page;
  std::size_t slot = 0;

  // Returns the time of the page's last record; nothing if the ring is empty.
  const auto read_page = [&](const Ring& ring) -> std::optional<Nanos> {
    while (slot < slots && journal.slots[slot].last > journal.routed_until) ++slot;
    std::uint8_t* const copy = pages_.data() + used_;
    std::uint8_t* const into = slot < slots ? journal.pages.data() + slot * page : copy;
    if (slot < slots) {
      std::fill_n(into, 2 * sizeof(std::uint64_t), 0);
      journal.slots[slot] = {std::numeric_limits<Nanos>::max(), ring.cpu};
    }
    const bool got = syscall(SYS_read, ring.pipe.descriptor(), into, page) > 0;
    if (got && into != copy) std::copy_n(into, page, copy);
    const std::size_t before = record_count_;
    const Nanos last = got ? index_page(ring.cpu) : 0;
    if (slot < slots) journal.slots[slot].last = last;
    if (slot == slots) ledger.unjournaled += record_count_ - before;
    return got ? std::optional(last) : std::nullopt;
  };

  filling_ = false;
  for (const Ring& ring : rings()) {
    if (!ring.is_ours()) continue;
    std::size_t taken = 0;
    // `until` ends the loop if a CPU writes as fast as this reads, which this thread's own reads may cause.
    for (; taken < ring.bytes + ring.bytes / 8 + 2 * page && used_ + page <= pages_.size(); taken += page) {
      if (read_page(ring).value_or(until) >= until) break;
    }
    filling_ |= taken >= ring.bytes / 2;
  }
  std::ranges::sort(records(), {}, [](const FtraceRecord& record) { return std::tuple(record.time, record.data); });
  return records();
}

void FtraceRings::keep(std::span<FtraceRecord> rest) {
  std::ranges::sort(rest, {}, &FtraceRecord::data);
  used_ = record_count_ = 0;
  for (FtraceRecord record : rest) {
    record.data = static_cast<std::uint8_t*>(std::memmove(pages_.data() + used_, record.data, record.size));
    // Room for the entry's head keeps the bound on the number of records true.
    used_ += record.size + sizeof(std::uint32_t);
    ++record_count_;
    records().back() = record;
  }
}

std::uint64_t FtraceRings::dropped() const {
  std::uint64_t total = 0;
  for (const Ring& ring : rings()) {
    std::array<char, 512> buffer{};
    for (std::string_view text = read_small_file(Message::of(ring.folder, "/stats").c_str(), buffer); !text.empty();) {
      std::string_view line = take_until(text, "\n");
      const std::string_view key = take_until(line, ":");
      std::uint64_t count = 0;
      if ((key.ends_with("overrun") || key == "dropped events") && parse_number(trim(line), count)) total += count;
    }
  }
  return total;
}

}  // namespace tacho
