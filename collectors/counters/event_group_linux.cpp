#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "collectors/counters/event_group.hpp"
#include "collectors/perf/pmus.hpp"
#include "platform/clock.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

#if defined(__x86_64__)
// The first fence keeps the program's last instructions in the count.
Word read_event_register(std::uint32_t number) {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  asm volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
  return Word{high} << 32 | low;
}

bool ask_for_user_access(perf_event_attr& /*attributes*/) { return true; }
#else
// PMEVCNTRn_EL0, whose last is the cycle counter. An instruction can name only one register.
template <std::uint32_t kNumber>
Word read_numbered_register() {
  Word value = 0;
  if constexpr (kNumber == 31) {
    asm volatile("mrs %0, pmccntr_el0" : "=r"(value) : : "memory");
  } else {
    asm volatile("mrs %0, s3_3_c14_c%c1_%c2" : "=r"(value) : "i"(8 + kNumber / 8), "i"(kNumber % 8) : "memory");
  }
  return value;
}

Word read_event_register(std::uint32_t number) {
  static constexpr auto kReaders = []<std::uint32_t... kNumbers>(std::integer_sequence<std::uint32_t, kNumbers...>) {
    return std::array{&read_numbered_register<kNumbers>...};
  }
  (std::make_integer_sequence<std::uint32_t, 32>());
  return kReaders[number % kReaders.size()]();
}

// Check the sysctl first: with it off, an event that asks for user access still has a page that claims to allow it.
bool ask_for_user_access(perf_event_attr& attributes) {
  constexpr std::uint64_t kUserAccess = 2;
  std::array<char, 8> buffer{};
  if (trim(read_small_file("/proc/sys/kernel/perf_user_access", buffer)) != "1") return false;
  attributes.config1 |= kUserAccess;
  return true;
}
#endif

constexpr CounterRegisters kThisCpu = {read_event_register, read_counter};

const volatile perf_event_mmap_page& page_of(const CountingEvent& event) {
  return *reinterpret_cast<const volatile perf_event_mmap_page*>(event.page.data());
}

}  // namespace

PageReading read_event_page(const volatile perf_event_mmap_page& page, bool timed, const CounterRegisters& cpu) {
  for (;;) {
    const std::uint32_t version = page.lock;
    const std::uint32_t index = page.index;
    PageReading reading{static_cast<Word>(page.offset), {page.time_enabled, page.time_running}, index != 0};
    if (timed && page.cap_user_time != 0) {
      Word ticks = cpu.time();
      if (page.cap_user_time_short != 0) ticks = page.time_cycles + ((ticks - page.time_cycles) & page.time_mask);
      const unsigned shift = page.time_shift;
      const Word scale = page.time_mult;
      const Word since =
          page.time_offset + (ticks >> shift) * scale + ((ticks & ((1ULL << shift) - 1)) * scale >> shift);
      reading.times.enabled += since;
      reading.times.running += reading.on_pmu ? since : 0;
    }
    if (reading.on_pmu) {
      const unsigned spare = (64U - page.pmc_width) % 64;
      reading.count += static_cast<Word>(static_cast<std::int64_t>(cpu.event(index - 1) << spare) >> spare);
    }
    if (page.lock == version) return reading;
  }
}

int EventGroup::open(const CounterPlan& plan, const CounterPlan::Bundle& bundle, std::size_t kind,
                     int lowest_descriptor) const {
  // A thread that moved to another kind of core in mid-reading could name a register that is not there, and crash.
  const EventCodes& first = plan.codes_of(bundle);
  bool may_read_pages = first.on_core && !first.hybrid && counter_readable();
  for (std::size_t index = 0; index < events_.size(); ++index) {
    const EventCodes& codes = plan.counter_table[bundle.members[index]].codes;
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    name_event(codes, codes.codes[kind], attributes);
    attributes.disabled = index == 0 ? 1 : 0;
    attributes.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    may_read_pages = may_read_pages && ask_for_user_access(attributes);
    const int leader = index == 0 ? -1 : events_[0].event.file().descriptor();
    PerfEvent event(attributes, 0, codes.codes[kind].cpu, lowest_descriptor, leader);
    if (!event) return errno;
    if (event.file().descriptor() < lowest_descriptor) return EMFILE;
    events_[index].event = std::move(event);
  }
  if (syscall(SYS_ioctl, events_[0].event.file().descriptor(), PERF_EVENT_IOC_ENABLE, 0L) != 0) return errno;
  if (first.on_core) trade_descriptors_for_pages(may_read_pages);
  return 0;
}

// Mapped pages count as locked memory, so mapping one may fail. The leader needs one only for reading in user space.
void EventGroup::trade_descriptors_for_pages(bool may_read_pages) const {
  for (CountingEvent& each : events_.subspan(may_read_pages ? 0 : 1)) {
    each.page = Mapping::of(each.event.file(), page_size(), Mapping::Sharing::read_write);
    may_read_pages = may_read_pages && each.page && page_of(each).cap_user_rdpmc != 0;
    if (each.page && &each != events_.data()) each.event = {};
  }
  if (!may_read_pages) events_[0].page = {};
  if (may_read_pages && page_of(events_[0]).cap_user_time != 0) events_[0].event = {};
}

// If the leader has kept its descriptor, its page's times are stale, and usable only if it was never multiplexed.
std::optional<GroupTimes> EventGroup::read_pages(Word* counts) const {
  const PageReading leader = read_event_page(page_of(events_[0]), true, kThisCpu);
  if (events_[0].event && (!leader.on_pmu || leader.times.running != leader.times.enabled)) return std::nullopt;
  *counts++ = leader.count;
  for (const CountingEvent& member : events_.subspan(1))
    *counts++ = read_event_page(page_of(member), false, kThisCpu).count;
  return leader.times;
}

std::optional<GroupTimes> EventGroup::read(Word* counts) const {
  if (const std::optional<GroupTimes> times = events_[0].page ? read_pages(counts) : std::nullopt) return times;

  struct {
    Word events;
    GroupTimes times;
    std::array<Word, kMostCounters> counts;
  } group{};
  const ErrnoKept kept;
  const PerfEvent& leader = events_[0].event;
  if (!leader.is_still_ours() || syscall(SYS_read, leader.file().descriptor(), &group, sizeof group) < 0 ||
      group.events != events_.size()) {
    return std::nullopt;
  }
  std::copy_n(group.counts.begin(), events_.size(), counts);
  return group.times;
}

}  // namespace tacho
