// Traces of a given length and number of threads and names, for bench/run to time the reading of.
#include <tacho/tacho.hpp>

#include <string>

#include "bench/measure.hpp"

namespace bench {
namespace {

// Each scope's name is picked at random, which is the worst order for every cache. Scopes come as a parent with three
// children.
void growth(benchmark::State& state, bool dynamic) {
  const long threads = state.range(1);
  const long each = state.range(0) / threads / 4;
  std::vector<std::string> names(static_cast<std::size_t>(state.range(2)));
  std::vector<tacho_site*> sites;
  for (std::string& name : names) {
    name = "scope_" + std::to_string(sites.size());
    const auto line = static_cast<std::uint32_t>(sites.size() % 500);
    const std::string file = "src/engine/part_" + std::to_string(sites.size() / 20) + ".cpp";
    const tacho_site_info info{TACHO_KIND_BEGIN, name.c_str(), nullptr, nullptr, file.c_str(), name.c_str(), line};
    sites.push_back(tacho_site_create(&info));
  }

  const auto make_scopes = [&](long thread) {
    auto random = static_cast<std::uint64_t>(thread);
    const auto begin = [&] {
      random = random * 6364136223846793005 + 1442695040888963407;
      const std::size_t picked = (random >> 32) * names.size() >> 32;
      if (!dynamic) return tacho_emit(sites[picked], nullptr, 0);
      TRACE_BEGIN(tacho::dynamic(names[picked]));
    };
    for (long i = 0; i < each; ++i) {
      begin();
      for (int child = 0; child < 3; ++child) {
        begin();
        TRACE_END();
      }
      TRACE_END();
    }
  };

  const auto scopes = static_cast<double>(4 * each * threads);
  while (state.KeepRunning()) {
    const double cpu = time_of([&] { on_threads(threads, make_scopes), tacho::flush(); }, CLOCK_PROCESS_CPUTIME_ID);
    state.counters["cpu_x_floor"] = cpu / scopes / floor_ns();
  }
  state.counters["scopes"] = scopes;
  for (tacho_site* site : sites) tacho_site_destroy(site);
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  constexpr long kScopes = 10'000'000;
  benchmark->ArgNames({"scopes", "threads", "names"})->Iterations(1)->Unit(benchmark::kMillisecond);
  benchmark->Args({kScopes, 4, 1000})
      ->Args({10 * kScopes, 4, 1000})
      ->Args({kScopes, 40, 1000})
      ->Args({kScopes, 4, 10'000});
}
BENCHMARK_CAPTURE(growth, sites, false)->Apply(sizes);
BENCHMARK_CAPTURE(growth, dynamic, true)
    ->ArgNames({"scopes", "threads", "names"})
    ->Args({10'000'000, 4, 10'000})
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace bench
