add_executable(tacho_counters_workload workload.cpp)
tacho_target(tacho_counters_workload)
target_compile_options(tacho_counters_workload PRIVATE -O1 -g -fno-omit-frame-pointer)
target_link_options(tacho_counters_workload PRIVATE LINKER:--build-id)
target_link_libraries(tacho_counters_workload PRIVATE tacho::tacho Threads::Threads)

set(workload $<TARGET_FILE:tacho_counters_workload>)
tacho_add_script_test("Page faults per scope are exact, whatever Tacho does inside" counters_test.py exact ${workload})
tacho_add_script_test("TACHO_COUNTED picks scopes by name and category" counters_test.py picked ${workload})
tacho_add_script_test("Counts are in the exports" counters_test.py exported ${workload})
tacho_add_script_test("Counted scopes may be in signal handlers" counters_test.py interrupted ${workload})
tacho_add_script_test("A counted scope that spans a fiber's switch has no count" counters_test.py fibers ${workload})
tacho_add_script_test("An async span has the counts of all its work" counters_test.py requests ${workload})
tacho_add_script_test("Counts go with their scopes through a pause" counters_test.py pauses ${workload})
tacho_add_script_test("A scope keeps its count when a ring overwrites its begin" counters_test.py wraps ${workload})
tacho_add_script_test("Counters leave the program its descriptors, however many threads it has"
  counters_test.py crowd ${workload})
tacho_add_script_test("Counters outlast a program that closes their descriptors, and leave its files alone"
  counters_test.py closes ${workload})
tacho_add_script_test("A fork and a stop leave no descriptor of a counter" counters_test.py forks ${workload})
tacho_add_script_test("A child that a signal handler forks outlives the reading that it interrupted"
  counters_test.py forks_in_handler ${workload})
tacho_add_script_test("A counter that the machine lacks is null, with a reason" counters_test.py refused ${workload})
tacho_add_script_test("A sampled counter is blamed on scope, function and line" counters_test.py sampled ${workload})
tacho_add_script_test("Samples that overrun their ring are counted" counters_test.py overrun ${workload})
tacho_add_script_test("A real PMU counts a loop's instructions" counters_test.py real_pmu ${workload})

if(TACHO_BUILD_EXAMPLES)
  tacho_add_script_test("The example does what it says: cache" counters_test.py example $<TARGET_FILE:tacho_example_cache>)
  tacho_add_script_test("Real cache misses are blamed on the hostile scope"
    counters_test.py real_misses $<TARGET_FILE:tacho_example_cache>)
endif()

# It shares the other arm64 test's build of the library.
tacho_add_script_test("On arm64, a PMU counts, multiplexes and samples"
  pmu_test.py ${PROJECT_BINARY_DIR}/tests/guest/arm64 PROPERTIES LABELS guest RESOURCE_LOCK arm64_build)
