// TACHO_COLLECT and the other settings. An input is the environment, a variable a line, without "TACHO_".
#include "sdk/settings/settings.hpp"

#include <unistd.h>

#include <utility>

#include "collectors/pcm/pcm_columns.hpp"
#include "collectors/perf/pmus.hpp"
#include "formats/buffer/buffer.hpp"
#include "sdk/settings/trace_path.hpp"
#include "sdk/settings/trigger_rules.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

void use(const Settings& settings) {
  require(settings.buffer_bytes >= 64 << 10 && settings.buffer_bytes <= BufferLayout::kMaxBytes, "the buffer fits");
  require((settings.file_mode | 0177) == 0777, "the owner can read and write the trace");
  require(settings.trigger_after >= 0 && settings.trigger_interval >= 0, "durations are not negative");
  require(TriggerRules().parse(settings.triggers), "the triggers that were kept are good");
  static_cast<void>(settings.records_category("render.shadows"));
  static_cast<void>(settings.counts_scope("physics", ""));
  trace_path(settings);
  family_of(settings);

  const Selection& collect = settings.collect;
  static_cast<void>(collect.builtins() + any_matches(collect.tracepoints, "sched/sched_switch"));
  has_pcm_event(collect.pcm.raw_events, PcmEventKind::core);
  static const Pmus pmus;
  for (const CounterSelection* counters : {&collect.counted, &collect.sampled}) {
    for (const CounterRequest& request : counters->all()) {
      require(!request.name.empty(), "a counter has a name");
      require((request.period != 0) == (counters == &collect.sampled), "just the sampled counters have periods");
      EventCodes codes;
      pmus.encode(request, codes);
    }
  }
}

void read(std::string_view input) {
  Strings variables;
  while (!input.empty()) variables.push_back("TACHO_" + std::string(take_until(input, "\n")));
  std::vector<char*> environment;
  for (std::string& variable : variables) environment.push_back(variable.data());
  environment.push_back(nullptr);

  const auto settings = std::make_unique<Settings>();
  Message error;
  char** const own = std::exchange(environ, environment.data());
  const bool read = settings->read({}, error);
  environ = own;
  require(read, "a bad variable is no error");
  use(*settings);
}

Strings seeds() {
  return {
      "TRACE='out/%e-%p-%h-%t-%%.tacho'\nMODE= Ring\nBUFFER=8MiB\nBUFFER_DIR=/tmp\nMAX_SIZE=1.5 GB\nFILE_MODE=0o640",
      "OVERFLOW=drop\nWRITER=cpus:0-1,4\nPAUSED=yes\nCLOCK=os\nMETADATA=build=abc,region=eu",
      "CATEGORIES=*,render.*,-verbose\nCOUNTED=phys*,-leaf",
      "TRIGGER=main@20ms,request@1.5s\nTRIGGER_AFTER=500us\nTRIGGER_INTERVAL=2min\nTRIGGER_LIMIT=20",
      "COLLECT=none+Latency,-PROFILE+stack:CSWITCH+ftrace:block/*,-ftrace:block:block_plug+stack:kmem/kmalloc+system",
      "COLLECT=stats@10ms,count:cpu/event=0xf4,umask=0x10,name=split/u,count:r10f4:k+sample:split-lock@10000",
      "COLLECT=count:msr/tsc/+-count:CacheMisses+sample:cpu-clock@1ms+count:software/config=1/",
      "COLLECT=pcm:memory+pcm:system@1s+pcm:raw:imc/config=0x304,name=reads/@50ms,-pcm:raw",
      "COLLECT=etw:{ca11c036-0102-4a2d-a6ad-f03cfed5d3c9}:4:0x2+stack:etw:*My.Game:verbose,-etw:Other",
  };
}

}  // namespace

const FuzzTarget kSettingsTarget = {"settings", read, seeds};

}  // namespace tacho::test
