# The workload behind every figure of bytes per scope.
add_executable(tacho_bench_server server.cpp)
tacho_target(tacho_bench_server)
target_link_libraries(tacho_bench_server PRIVATE tacho::tacho)

# The workload of bench/profile, and what refuses it perf events.
add_executable(tacho_bench_profiled profiled.cpp)
tacho_target(tacho_bench_profiled)
target_compile_options(tacho_bench_profiled PRIVATE -O2 -fomit-frame-pointer)
target_link_libraries(tacho_bench_profiled PRIVATE tacho::tacho)
add_executable(tacho_bench_confined confined.cpp)
tacho_target(tacho_bench_confined)

# The game of bench/preload. It exports its present call for dlsym().
add_executable(tacho_bench_plain_game plain_game.cpp)
tacho_target(tacho_bench_plain_game)
set_target_properties(tacho_bench_plain_game PROPERTIES ENABLE_EXPORTS ON)
target_compile_options(tacho_bench_plain_game PRIVATE -O2)
target_link_libraries(tacho_bench_plain_game PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# The workload of bench/billion.
add_executable(tacho_bench_long_run long_run.cpp)
tacho_target(tacho_bench_long_run)
target_link_libraries(tacho_bench_long_run PRIVATE tacho::tacho)

# The workload of `tacho top` in bench/fleet.
add_executable(tacho_bench_paced paced.cpp)
tacho_target(tacho_bench_paced)
target_link_libraries(tacho_bench_paced PRIVATE tacho::tacho)

# The workloads of bench/reading.
add_executable(tacho_bench_shapes shapes.cpp)
tacho_target(tacho_bench_shapes)
target_link_libraries(tacho_bench_shapes PRIVATE tacho::tacho)

# The workloads of bench/thread_times.
add_executable(tacho_bench_thread_times thread_times.cpp)
tacho_target(tacho_bench_thread_times)
target_link_libraries(tacho_bench_thread_times PRIVATE tacho::tacho)

# What watching for stalls costs.
if(TACHO_BUILD_TOOLS AND NOT WIN32)
  add_executable(tacho_bench_stalls stalls.cpp)
  tacho_target(tacho_bench_stalls)
  target_link_libraries(tacho_bench_stalls PRIVATE tacho::tacho)
  target_compile_definitions(tacho_bench_stalls PRIVATE TACHO_COMMAND="$<TARGET_FILE:tacho_command>")
endif()

find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "Google Benchmark is missing (Debian and Ubuntu: libbenchmark-dev), so the benchmarks are left out")
  return()
endif()

# scopes.cpp is the same for every tracer; the tracer's header adapts it.
function(tacho_add_bench target tracer)
  add_executable(${target} measure.cpp scopes.cpp ${ARGN})
  tacho_target(${target})
  target_compile_definitions(${target} PRIVATE BENCH_TRACER="bench/${tracer}_tracer.hpp")
  target_link_libraries(${target} PRIVATE benchmark::benchmark_main Threads::Threads)
endfunction()

tacho_add_bench(tacho_bench tacho event_kinds.cpp gpu_scopes.cpp process.cpp growth.cpp)
target_link_libraries(tacho_bench PRIVATE tacho::tacho)

if(TACHO_BUILD_ADAPTERS)
  tacho_add_bench(tacho_bench_stand_in stand_in)
  target_compile_definitions(tacho_bench_stand_in PRIVATE TRACY_ENABLE)
  target_link_libraries(tacho_bench_stand_in PRIVATE tacho::tracy)
endif()

option(TACHO_BENCH_PEERS "Build the benchmarks for Tracy and LTTng too, where they are installed" OFF)
if(TACHO_BENCH_PEERS)
  find_library(TACHO_TRACY_LIBRARY TracyClient HINTS ${TACHO_TRACY_PREFIX}/lib)
  find_path(TACHO_TRACY_INCLUDE_DIR tracy/Tracy.hpp HINTS ${TACHO_TRACY_PREFIX}/include PATH_SUFFIXES tracy)
  if(TACHO_TRACY_LIBRARY AND TACHO_TRACY_INCLUDE_DIR)
    tacho_add_bench(tracy_bench tracy)
    target_include_directories(tracy_bench SYSTEM PRIVATE ${TACHO_TRACY_INCLUDE_DIR})
    target_compile_definitions(tracy_bench PRIVATE TRACY_ENABLE TRACY_IMPORTS)
    target_link_libraries(tracy_bench PRIVATE ${TACHO_TRACY_LIBRARY})
  endif()

  find_library(TACHO_LTTNG_LIBRARY lttng-ust)
  if(TACHO_LTTNG_LIBRARY)
    tacho_add_bench(lttng_bench lttng lttng_probes.cpp)
    target_link_libraries(lttng_bench PRIVATE ${TACHO_LTTNG_LIBRARY} ${CMAKE_DL_LIBS})
  endif()
endif()
