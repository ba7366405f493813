add_library(tacho_collectors OBJECT
  flags.cpp ftrace_collector.cpp ftrace_rings.cpp ftrace_router.cpp ftrace_salvage.cpp kernel_collectors.cpp
  modules_linux.cpp perf_ring.cpp probe.cpp process_events.cpp sampler.cpp scheduler.cpp selection.cpp
  switch_collector.cpp switch_events.cpp system_stats_linux.cpp tasks_linux.cpp thread_table.cpp totals_collector.cpp
  tracefs_linux.cpp wake_estimator.cpp)
tacho_library_part(tacho_collectors)

# The names of the target's system calls, which a trace carries so that any machine can read it.
set(probe ${CMAKE_CURRENT_BINARY_DIR}/system_calls_probe.cpp)
file(WRITE ${probe} "#include <sys/syscall.h>\n")
separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS}")
if(CMAKE_SYSROOT)
  list(APPEND flags --sysroot=${CMAKE_SYSROOT})
endif()
execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -E -dM ${probe} OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" calls "${macros}")
list(FILTER calls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
list(SORT calls)
list(TRANSFORM calls REPLACE "#define __NR_(.*)" "#ifdef __NR_\\1\n{__NR_\\1, \"\\1\"},\n#endif\n")
list(JOIN calls "" calls)
file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/system_calls.inc CONTENT "${calls}")
target_include_directories(tacho_collectors SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
