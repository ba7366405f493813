#include "collectors/selection/counter_names.hpp"

#include <algorithm>
#include <array>

#include "platform/text.hpp"

namespace tacho {
namespace {

using enum NamedCounter::Kind;

enum Cache : std::uint32_t { kL1Data, kL1Code, kLastLevel, kDataTlb, kCodeTlb };
constexpr std::uint32_t loads(Cache cache) { return cache; }
constexpr std::uint32_t load_misses(Cache cache) { return cache | 1U << 16; }
constexpr std::uint32_t stores(Cache cache) { return cache | 1U << 8; }
constexpr std::uint32_t store_misses(Cache cache) { return stores(cache) | 1U << 16; }
constexpr std::uint32_t of(ModelEvent event) { return static_cast<std::uint32_t>(event); }

// Periods are primes, so that samples do not fall in step with a loop.
constexpr std::uint32_t kDense = 2'000'003;
constexpr std::uint32_t kCommon = 100'003;
constexpr std::uint32_t kSparse = 10'007;
constexpr std::uint32_t kMillisecondInNanos = 1'000'000;

constexpr std::array<NamedCounter, 32> kCounters = {{
    {"cycles", "cpu-cycles TotalCycles UnhaltedCoreCycles UnhaltedCoreCyclesFixed", hardware, 0, kDense,
     "Cycles of the core"},
    {"instructions", "TotalIssues InstructionRetired InstructionsRetired InstructionsRetiredFixed", hardware, 1, kDense,
     "Instructions retired"},
    {"cache-references", "", hardware, 2, kCommon, "Accesses of the cache whose misses are cache-misses"},
    {"cache-misses", "", hardware, 3, kSparse, "Misses of the last level on Intel, of L2 on AMD, and of L1 on Arm"},
    {"branches", "branch-instructions BranchInstructionRetired", hardware, 4, kDense, "Branches"},
    {"branch-misses", "BranchMispredictions BranchMispredictsRetired", hardware, 5, kSparse, "Mispredicted branches"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", hardware, 7, kDense, "Cycles with nothing decoded to run"},
    {"stalled-cycles-backend", "idle-cycles-backend", hardware, 8, kDense, "Cycles that waited for data or a unit"},
    {"ref-cycles", "UnhaltedReferenceCycles UnhaltedReferenceCyclesFixed", hardware, 9, kDense,
     "Cycles at the nominal clock rate"},

    {"L1-dcache-loads", "l1-loads l1d-loads DcacheAccesses", cache, loads(kL1Data), kDense, "Loads from L1"},
    {"L1-dcache-load-misses", "l1-misses l1d-misses l1-dcache-misses DcacheMisses", cache, load_misses(kL1Data),
     kCommon, "Loads that missed L1"},
    {"L1-icache-load-misses", "l1i-misses l1-icache-misses IcacheMisses", cache, load_misses(kL1Code), kCommon,
     "Instruction fetches that missed L1"},
    {"LLC-loads", "llc-references LLCReference", cache, loads(kLastLevel), kCommon, "Loads from the last level"},
    {"LLC-load-misses", "LLCMisses", cache, load_misses(kLastLevel), kSparse, "Loads that missed the last level"},
    {"LLC-stores", "", cache, stores(kLastLevel), kCommon, "Stores to the last level"},
    {"LLC-store-misses", "", cache, store_misses(kLastLevel), kSparse, "Stores that missed the last level"},
    {"dTLB-loads", "", cache, loads(kDataTlb), kDense, "Loads that looked in the TLB"},
    {"dTLB-load-misses", "dtlb-misses", cache, load_misses(kDataTlb), kSparse, "Loads that missed the TLB"},
    {"iTLB-load-misses", "itlb-misses", cache, load_misses(kCodeTlb), kSparse,
     "Instruction fetches that missed the TLB"},

    {"split-lock", "split-locks bus-lock", by_model, of(ModelEvent::split_lock), 1,
     "Atomic operations across two cache lines, which stall every core"},
    {"split-load", "split-loads", by_model, of(ModelEvent::split_load), kSparse, "Loads across two cache lines"},
    {"lock-load", "lock-loads", by_model, of(ModelEvent::lock_load), kSparse, "Atomic operations"},

    {"cpu-time", "", software, 1, kMillisecondInNanos, "The thread's time on a CPU", ThreadTotal::cpu_time},
    {"task-clock", "", software, 1, kMillisecondInNanos, "The same, as perf names it", ThreadTotal::cpu_time},
    {"cpu-clock", "Timer TimerFixed", software, 0, kMillisecondInNanos, "The same; PROFILE samples it",
     ThreadTotal::cpu_time},
    {"page-faults", "faults", software, 2, 1, "Page faults", ThreadTotal::faults},
    {"minor-faults", "", software, 5, 1, "Page faults that needed no I/O", ThreadTotal::minor_faults},
    {"major-faults", "", software, 6, 1, "Page faults that waited for I/O", ThreadTotal::major_faults},
    {"context-switches", "cs", software, 3, 1, "Times that the thread left its CPU", ThreadTotal::switches},
    {"cpu-migrations", "migrations", software, 4, 1, "Moves to another CPU"},
    {"alignment-faults", "", software, 7, 1, "Unaligned accesses that the kernel fixed up"},
    {"emulation-faults", "", software, 8, 1, "Instructions that the kernel emulated"},
}};

constexpr bool same_name(std::string_view a, std::string_view b) {
  const auto next_letter = [](std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of("-_ "), text.size()));
    const char letter = text.empty() ? '\0' : lower(text.front());
    text.remove_prefix(text.empty() ? 0 : 1);
    return letter;
  };
  while (!a.empty() || !b.empty()) {
    if (next_letter(a) != next_letter(b)) return false;
  }
  return true;
}

// Cores that share their codes, from Intel's perfmon tables and AMD's in Linux. 0 is a code that is not listed.
struct CoreEventCodes {
  CpuModel::Vendor vendor;
  std::uint32_t family;
  CoreKind kind;
  std::string_view models;             // in hex, singly or as ranges
  std::array<std::uint16_t, 3> codes;  // by ModelEvent
};

using enum CpuModel::Vendor;
constexpr std::array<CoreEventCodes, 10> kCores = {{
    // Nehalem and Westmere
    {intel, 6, CoreKind::main, "1a 1e 1f 25 2c 2e 2f", {0x10f4, 0, 0}},
    // Sandy Bridge to Cascade Lake, then Ice Lake, Tiger Lake and Rocket Lake
    {intel,
     6,
     CoreKind::main,
     "2a 2d 3a 3c-3f 45-47 4e 4f 55 56 5e 8e 9e a5 a6 6a 6c 7d 7e 8c 8d a7",
     {0x10f4, 0x41d0, 0x21d0}},
    // Sapphire, Emerald and Granite Rapids, then the P-cores from Alder Lake to Panther Lake
    {intel, 6, CoreKind::main, "8f cf ad ae 97 9a b7 ba bf aa ac b5 bd c5 c6 cc d5 e5", {0x102c, 0x41d0, 0x21d0}},
    // CPUs of E-cores alone, from Goldmont to Darkmont
    {intel, 6, CoreKind::main, "5c 5f 7a 86 96 9c be af b6 dd", {0, 0x41d0, 0x21d0}},
    // Gracemont, Crestmont and Darkmont
    {intel, 6, CoreKind::efficient, "97 9a b7 ba bf aa ac b5 cc d5 e5", {0, 0x41d0, 0x21d0}},
    {intel, 6, CoreKind::low_power, "c5", {0, 0x41d0, 0x21d0}},
    // Skymont
    {intel, 6, CoreKind::efficient, "bd c5 c6", {0x0863, 0x41d0, 0x21d0}},
    // Zen and Zen 2
    {amd, 0x17, CoreKind::main, "0-af", {0x0125, 0, 0x0f25}},
    // Zen 3 and Zen 4
    {amd, 0x19, CoreKind::main, "0-af", {0x0125, 0x0147, 0}},
    // Zen 5
    {amd, 0x1a, CoreKind::main, "0-2f 40-4f 60-7f", {0x0125, 0x0147, 0x1f25}},
}};

bool lists(std::string_view models, std::uint32_t model) {
  while (!models.empty()) {
    std::string_view range = take_until(models, " ");
    std::uint32_t first = 0;
    parse_number(take_until(range, "-"), first, 16);
    std::uint32_t last = first;
    parse_number(range, last, 16);
    if (first <= model && model <= last) return true;
  }
  return false;
}

}  // namespace

std::span<const NamedCounter> named_counters() { return kCounters; }

const NamedCounter* find_counter(std::string_view name) {
  for (const NamedCounter& counter : kCounters) {
    if (same_name(counter.name, name)) return &counter;
    for (std::string_view others = counter.other_names; !others.empty();) {
      if (same_name(take_until(others, " "), name)) return &counter;
    }
  }
  return nullptr;
}

CpuModel CpuModel::from_cpuid(std::string_view vendor, std::uint32_t signature) {
  CpuModel cpu{.family = signature >> 8 & 0xf, .model = signature >> 4 & 0xf};
  if (vendor == "GenuineIntel") cpu.vendor = intel;
  if (vendor == "AuthenticAMD") cpu.vendor = amd;
  if (cpu.family == 6 || cpu.family == 0xf) cpu.model |= signature >> 12 & 0xf0;
  if (cpu.family == 0xf) cpu.family += signature >> 20 & 0xff;
  return cpu;
}

std::optional<std::uint16_t> code_on(const CpuModel& cpu, CoreKind core, ModelEvent event) {
  for (const CoreEventCodes& cores : kCores) {
    const std::uint16_t code = cores.codes[of(event)];
    if (cores.vendor == cpu.vendor && cores.family == cpu.family && cores.kind == core && code != 0 &&
        lists(cores.models, cpu.model)) {
      return code;
    }
  }
  return std::nullopt;
}

}  // namespace tacho
