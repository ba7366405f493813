// What a GPU scope adds to the driver's own calls. The driver here does nothing but count.
#include <string_view>
#include <tacho/opengl.hpp>

#include "bench/measure.hpp"

namespace bench {
namespace {

std::uint64_t next_tick = 1;

tacho::detail::GlFunctions empty_driver() {
  tacho::detail::GlFunctions gl{};
  gl.get_string = [](unsigned /*name*/) { return reinterpret_cast<const unsigned char*>("3.3"); };
  gl.get_integer = [](unsigned /*name*/, int* /*value*/) {};
  gl.desktop = {[](int /*count*/, unsigned* /*ids*/) {},
                [](int /*count*/, const unsigned* /*ids*/) {},
                [](unsigned /*id*/, unsigned /*target*/) {},
                [](unsigned /*target*/, unsigned /*name*/, int* bits) { *bits = 64; },
                [](unsigned /*id*/, unsigned /*name*/, unsigned* available) { *available = 1; },
                [](unsigned /*id*/, unsigned /*name*/, std::uint64_t* tick) { *tick = next_tick += 10; },
                [](unsigned /*name*/, std::int64_t* tick) { *tick = tacho::now(); }};
  return gl;
}

// Frames of 100 scopes, each collected at its end.
void gpu_scope(benchmark::State& state) {
  constexpr int kFrames = 50;
  constexpr int kScopes = 100;
  tacho::OpenGlQueue gpu("gpu", empty_driver());
  const auto play = [&gpu] {
    for (int frame = 0; frame < kFrames; ++frame) {
      next_tick = static_cast<std::uint64_t>(tacho::now());
      for (int scope = 0; scope < kScopes; ++scope) {
        TRACE_GL_SCOPE(gpu, "pass", "index", scope);
      }
      gpu.collect();
    }
  };
  play();
  std::vector<double> ratios;
  std::vector<double> times;
  while (state.KeepRunning()) {
    const double floor = floor_ns();
    ratios.push_back(times.emplace_back(time_of(play) / (kFrames * kScopes)) / floor);
    tacho::flush();
  }
  state.counters["ns"] = median(times);
  state.counters["x_floor"] = median(ratios);
  state.counters["fastest_x_floor"] = quantile(ratios, 0.1);
}
BENCHMARK(gpu_scope)->Iterations(101);

}  // namespace
}  // namespace bench
