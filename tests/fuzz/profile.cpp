// WPR profiles and gator's files, through `tacho config`. An input is the file.
#include "collectors/selection/selection.hpp"
#include "tests/fuzz/target.hpp"
#include "tools/config/config_file.hpp"

namespace tacho::test {
namespace {

int read(std::string_view input) {
  const std::string path = fresh_folder() / "input.xml";
  write_file(path, input);
  Arguments arguments = {{"FILE", path}};
  if (input.size() % 2 != 0) arguments.emplace_back("--json", "");
  if (run_command(kConfigCommand, arguments) != kExitDone) return kExitUnusable;

  const ConfigFile file(path);
  Machine machine;
  for (const WprPart* profile : file.profiles()) {
    const std::string list = translate_profile(*profile, machine).settings().back().second;
    require(Selection::parse(list).has_value(), "the library takes a profile's TACHO_COLLECT");
  }
  return kExitDone;
}

Strings seeds() {
  const auto profiles = [](const std::string& inside) {
    return "<WindowsPerformanceRecorder><Profiles>" + inside + "</Profiles></WindowsPerformanceRecorder>";
  };
  Strings seeds = {
      profiles(R"(<SystemCollector Id="S"><BufferSize Value="64"/><Buffers Value="9" PercentageOfTotalMemory="true"
MaximumBufferSpace="4"/><MaximumFileSize Value="9" FileMode="Circular"/></SystemCollector>
<SystemProvider Id="K"><Keywords><Keyword Value="Loader" Strict="1"/><CustomKeyword Value="0x20000280"/></Keywords>
<Stacks><Stack Value="ImageLoad"/></Stacks></SystemProvider><Profile Id="A" LoggingMode="File" Default="true">
<Collectors><SystemCollectorId Value="S"><SystemProviderId Value="K"/></SystemCollectorId></Collectors></Profile>
<Profile Id="B" Base="A" DetailLevel="Light"><Collectors Operation="Add"><SystemCollectorId Value="S">
<Buffers Operation="Remove" Value="1"/></SystemCollectorId></Collectors></Profile>)"),
      profiles(R"(<EventProvider Id="E" Name="*Game" Level="4" Stack="true"><Keywords><Keyword Value="0xF"/></Keywords>
</EventProvider><Profile Id="A"><Collectors><EventCollector Id="C"><EventProviders><EventProvider Id="F" Base="E">
<Keywords Operation="Remove"><Keyword Value="3"/></Keywords><EventFilters/></EventProvider></EventProviders>
</EventCollector></Collectors></Profile>)"),
      profiles(R"(<Profile Id="A"><Collectors><SystemCollector Id="S"><HardwareCounter Id="H">
<MicroArchitecturalConfig Id="M"><ProfileSources><ProfileSource Name="Mine" Event="0x48" Unit="1" Interval="99"
ExtendedBits="02000001"/></ProfileSources></MicroArchitecturalConfig><Counters><Counter Value="TotalCycles"/></Counters>
<SampledCounters><SampledCounter Value="Mine"/><SampledCounter Value="Timer" Interval="5000"/></SampledCounters>
</HardwareCounter></SystemCollector></Collectors></Profile>)"),
      R"xml(<category><event counter="a_${cluster}" tracepoint="kmem/kmalloc" arg="bytes_req" class="incident"/>
<event counter="b" regex="^kfree: ptr=(\w+)" units="B"/><event counter="Linux_meminfo_memused"/></category>)xml",
  };
  std::string wide = "\xff\xfe";
  for (const char letter : seeds[1]) wide += {letter, '\0'};
  seeds.push_back(wide);
  for (const std::string& seed : seeds) require(read(seed) == kExitDone, "a seed loads");
  return seeds;
}

}  // namespace

const FuzzTarget kProfileTarget = {"profile", [](std::string_view input) { read(input); }, seeds};

}  // namespace tacho::test
