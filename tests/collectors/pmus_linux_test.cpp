// Counters' codes on machines that are made of a folder like sysfs, and against libpfm4's.
#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "collectors/perf/pmus.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temp_dir.hpp"

#if __has_include(<perfmon/pfmlib.h>)
#include <perfmon/pfmlib.h>
#endif

namespace tacho::test {
namespace {

constexpr CpuModel intel(std::uint32_t model) { return {CpuModel::Vendor::intel, 6, model}; }
constexpr CpuModel amd(std::uint32_t family, std::uint32_t model) { return {CpuModel::Vendor::amd, family, model}; }
constexpr CpuModel kAlderLake = intel(0x9a);

class Machine {
 public:
  void write(const std::string& file, const std::string& text) const {
    const std::filesystem::path path = std::filesystem::path(folder_) / file;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  void add_core(const std::string& name, int type, const std::string& cpus = "") const {
    write(name + "/type", std::to_string(type));
    write(name + "/format/event", "config:0-7,32-35");
    write(name + "/format/umask", "config:8-15");
    write(name + "/format/edge", "config:18");
    write(name + "/format/ldlat", "config1:0-15");
    write(name + "/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    if (!cpus.empty()) write(name + "/cpus", cpus);
  }

  [[nodiscard]] Pmus pmus(CpuModel cpu) const { return Pmus(folder_, cpu); }

  // TYPE:CONFIG for each PMU, or the refusal.
  [[nodiscard]] std::string codes_of(std::string_view name, CpuModel cpu = {}) const {
    EventCodes codes;
    Message text = pmus(cpu).encode(CounterRequest::parse(name).value_or(CounterRequest()), codes);
    if (!text.empty()) return text.c_str();
    for (const EventCode& code : codes.all()) {
      text.append(text.empty() ? "" : " ", code.type, ':', Hex{code.config[0]});
      if (code.config[1] != 0) text.append(':', Hex{code.config[1]});
    }
    return text.append(codes.partial ? " partial" : "").c_str();
  }

 private:
  TempDir temporary_;
  std::string folder_ = temporary_.path();
};

TEST_CASE_METHOD(Machine, "Names and raw codes are encoded by the PMU's own formats") {
  add_core("cpu", 4);
  CHECK(codes_of("cache-misses") == "0:3");
  CHECK(codes_of("LLC-load-misses") == "3:10002");
  CHECK(codes_of("cpu-migrations") == "1:4");
  CHECK(codes_of("r10f4") == "4:10f4");
  CHECK(codes_of("cpu/r10f4/") == "4:10f4");
  CHECK(codes_of("cpu/event=0xf4,umask=16,edge/") == "4:410f4");
  CHECK(codes_of("cpu/event=0x1c2/") == "4:1000000c2");
  CHECK(codes_of("cpu/mem-loads,ldlat=30/") == "4:1cd:1e");
  CHECK(codes_of("cpu/umask=0x100/") == "cpu's umask cannot be 0x100");
  CHECK(codes_of("cpu/evnt=1/") == "cpu has no term or event named evnt");
  CHECK(codes_of("gpu/event=1/") == "this machine has no PMU named gpu");
  write("uncore_imc/type", "12");
  write("uncore_imc/cpumask", "0");
  CHECK(contains(codes_of("uncore_imc/config=1/"), "for the whole machine"));
}

TEST_CASE_METHOD(Machine, "split-lock follows the CPU's model, and an unknown model gets no guess") {
  CHECK(contains(codes_of("r10f4"), "no PMU"));
  add_core("cpu", 4);
  CHECK(codes_of("split-lock", CpuModel::from_cpuid("GenuineIntel", 0x50654)) == "4:10f4");  // Skylake
  CHECK(codes_of("split-lock", CpuModel::from_cpuid("GenuineIntel", 0x806f8)) == "4:102c");  // Sapphire Rapids
  CHECK(codes_of("split-lock", CpuModel::from_cpuid("AuthenticAMD", 0xa10f11)) == "4:125");  // Zen 4
  for (const CpuModel cpu : {intel(0xaf), intel(0xfe), amd(0x1b, 0), amd(0x1a, 0x50), CpuModel(),
                             CpuModel::from_cpuid("CentaurHauls", 0x50654)}) {
    CHECK(codes_of("split-lock", cpu).starts_with("no code for it is known on this CPU"));
  }
}

TEST_CASE_METHOD(Machine, "A hybrid CPU has a code for each of its PMUs") {
  add_core("cpu_atom", 7, "4-11");
  add_core("cpu_core", 4, "0-3");
  // As perf itself encoded them in the recording of a hybrid CPU that the record decoder is tested on.
  CHECK(codes_of("cycles", kAlderLake) == "0:400000000 0:700000000");
  CHECK(codes_of("lock-load", kAlderLake) == "4:21d0 7:21d0");
  CHECK(codes_of("cpu/event=0x3c/", kAlderLake) == "4:3c 7:3c");
  CHECK(codes_of("cpu_atom/event=0x3c/", kAlderLake) == "7:3c partial");
  CHECK(codes_of("split-lock", kAlderLake) == "4:102c partial");
  CHECK(codes_of("split-lock", intel(0xbd)) == "4:102c 7:863");

  const Pmus hybrid = pmus(kAlderLake);
  EventCodes codes;
  hybrid.encode(CounterRequest::parse("split-lock").value_or(CounterRequest()), codes);
  CHECK(hybrid.code_for(codes, 3) == codes.codes.data());
  CHECK(hybrid.code_for(codes, 4) == nullptr);
}

TEST_CASE_METHOD(Machine, "An Arm core refuses a common event that it would count as 0") {
  add_core("armv8_pmuv3", 8, "0-1");
  write("armv8_pmuv3/events/inst_retired", "event=0x0008");
  CHECK(codes_of("r8") == "8:8");
  CHECK(codes_of("r3") == "armv8_pmuv3 has no such event");
  CHECK(codes_of("cycles") == "0:0");
}

TEST_CASE_METHOD(Machine,
                 "On big.LITTLE, a named counter is each PMU's own event, which any version of Linux accepts") {
  add_core("armv8_cortex_a55", 8, "0-3");
  add_core("armv8_cortex_a76", 9, "4-7");
  for (const std::string pmu : {"armv8_cortex_a55", "armv8_cortex_a76"}) {
    write(pmu + "/events/cpu_cycles", "event=0x0011");
    write(pmu + "/events/inst_retired", "event=0x0008");
  }
  write("armv8_cortex_a76/events/ll_cache_miss_rd", "event=0x0037");
  CHECK(codes_of("cycles") == "8:11 9:11");
  CHECK(codes_of("instructions") == "8:8 9:8");
  CHECK(codes_of("LLC-load-misses") == "9:37 partial");
  CHECK(codes_of("ref-cycles").starts_with("no code for it is known on this CPU"));
}

#if __has_include(<perfmon/pfmlib.h>)

// The unit mask and the event select of the first of `events` that libpfm4 has for the PMU.
std::optional<std::uint16_t> libpfm_code(const char* pmu, std::initializer_list<const char*> events) {
  setenv("LIBPFM_FORCE_PMU", pmu, 1);
  // It reads that variable once each time that it is loaded.
  void* library = dlopen("libpfm.so.4", RTLD_NOW);
  REQUIRE(library != nullptr);
  const auto initialize = reinterpret_cast<decltype(&pfm_initialize)>(dlsym(library, "pfm_initialize"));
  const auto encode =
      reinterpret_cast<decltype(&pfm_get_os_event_encoding)>(dlsym(library, "pfm_get_os_event_encoding"));
  REQUIRE(initialize() == PFM_SUCCESS);
  std::optional<std::uint16_t> code;
  for (const char* event : events) {
    std::array<std::uint64_t, 4> codes{};
    pfm_pmu_encode_arg_t answer{};
    answer.codes = codes.data();
    answer.count = codes.size();
    if (!code && encode(event, PFM_PLM3, PFM_OS_NONE, &answer) == PFM_SUCCESS) code = codes[0] & 0xffff;
  }
  dlclose(library);
  return code;
}

TEST_CASE("The codes by model are libpfm4's") {
  struct Known {
    const char* pmu;
    CpuModel cpu;
  };
  const Known known = GENERATE(values<Known>({
      {"nhm", intel(0x1a)},
      {"nhm_ex", intel(0x2e)},
      {"wsm", intel(0x25)},
      {"wsm_dp", intel(0x2c)},
      {"snb", intel(0x2a)},
      {"snb_ep", intel(0x2d)},
      {"ivb", intel(0x3a)},
      {"ivb_ep", intel(0x3e)},
      {"hsw", intel(0x3c)},
      {"hsw_ep", intel(0x3f)},
      {"bdw", intel(0x3d)},
      {"bdw_ep", intel(0x4f)},
      {"skl", intel(0x5e)},
      {"skx", intel(0x55)},
      {"clx", intel(0x55)},
      {"icl", intel(0x7e)},
      {"icx", intel(0x6a)},
      {"spr", intel(0x8f)},
      {"glm", intel(0x5c)},
      {"slm", intel(0x37)},
      {"knl", intel(0x57)},
      {"core", intel(0x0f)},
      {"amd64_fam17h_zen1", amd(0x17, 0x01)},
      {"amd64_fam17h_zen2", amd(0x17, 0x31)},
      {"amd64_fam19h_zen3", amd(0x19, 0x01)},
      {"amd64_fam19h_zen4", amd(0x19, 0x11)},
  }));
  CAPTURE(known.pmu);
  const auto ours = [&](ModelEvent event) { return code_on(known.cpu, CoreKind::main, event); };
  CHECK(ours(ModelEvent::split_lock) ==
        libpfm_code(known.pmu, {"SQ_MISC:SPLIT_LOCK", "SQ_MISC:BUS_LOCK", "RETIRED_LOCK_INSTRUCTIONS:BUS_LOCK",
                                "LOCKS:BUS_LOCK"}));
  CHECK(ours(ModelEvent::split_load) ==
        libpfm_code(known.pmu,
                    {"MEM_INST_RETIRED:SPLIT_LOADS", "MEM_UOPS_RETIRED:SPLIT_LOADS", "MISALIGNED_LOADS:MA64"}));
  CHECK(ours(ModelEvent::lock_load) ==
        libpfm_code(known.pmu, {"MEM_INST_RETIRED:LOCK_LOADS", "MEM_UOPS_RETIRED:LOCK_LOADS",
                                "RETIRED_LOCK_INSTRUCTIONS:CACHEABLE_LOCKS:BUS_LOCK",
                                "LOCKS:BUS_LOCK:NON_SPEC_LOCK:SPEC_LOCK:SPEC_LOCK_MAP_COMMIT"}));
}

#else

TEST_CASE("The codes by model are libpfm4's") { skip("libpfm4 was missing when this was built"); }

#endif

}  // namespace
}  // namespace tacho::test
