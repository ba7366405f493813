add_executable(tacho_kernel_workload workload.cpp without_frames.cpp)
add_library(tacho_kernel_plugin MODULE plugin.cpp)
foreach(target tacho_kernel_workload tacho_kernel_plugin)
  tacho_target(${target})
  target_compile_options(${target} PRIVATE -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls)
  target_link_options(${target} PRIVATE LINKER:--build-id)
endforeach()
set_source_files_properties(without_frames.cpp PROPERTIES COMPILE_OPTIONS "-fomit-frame-pointer;-fno-sanitize=all")
target_link_libraries(tacho_kernel_workload PRIVATE tacho::tacho Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(tacho_kernel_workload tacho_kernel_plugin)

add_executable(tacho_quota_workload quota_workload.cpp)
tacho_target(tacho_quota_workload)
target_link_libraries(tacho_quota_workload PRIVATE tacho::tacho)

set(programs $<TARGET_FILE:tacho_kernel_workload> $<TARGET_FILE:tacho_kernel_plugin>)
tacho_add_script_test("TACHO_COLLECT takes flags, groups and tracepoints as people type them"
  unprivileged_test.py selection ${programs})
tacho_add_script_test("Without privilege, all that may be had is recorded and the rest is named"
  unprivileged_test.py refusals ${programs})
tacho_add_script_test("stats gives the machine's and the process's counters" unprivileged_test.py stats ${programs})
tacho_add_script_test("PROFILE names the hot functions of each scope" unprivileged_test.py samples ${programs})
tacho_add_script_test("Samples are named only from binaries with the right build id"
  unprivileged_test.py symbols ${programs})
tacho_add_script_test("Samples are in crash dumps and rings, and not in pauses"
  unprivileged_test.py endings ${programs})
tacho_add_script_test("Counter files are explained, and bad ones refused" unprivileged_test.py config ${programs})
tacho_add_script_test("The reference's flags, groups and counters are all covered"
  unprivileged_test.py reference ${programs})
tacho_add_script_test("Perfetto reads samples and counters as its own" unprivileged_test.py perfetto ${programs})

add_executable(tacho_fake_machine fake_machine.cpp)
tacho_target(tacho_fake_machine)
target_compile_options(tacho_fake_machine PRIVATE ${unoptimised})
target_link_libraries(tacho_fake_machine PRIVATE tacho::tacho Threads::Threads ${CMAKE_DL_LIBS})
set(fake $<TARGET_FILE:tacho_fake_machine>)
tacho_add_script_test("With many CPUs and older threads, descriptors do not run out" fake_machine_test.py descriptors ${fake})
tacho_add_script_test("With many CPUs, a thread's time is right before and after it is watched"
  fake_machine_test.py short_lived_threads ${fake})
tacho_add_script_test("With many CPUs, a busy thread's ring grows" fake_machine_test.py busy_latecomer ${fake}
  PROPERTIES RUN_SERIAL ON)
tacho_add_script_test("With many CPUs, a slow PROFILE uses the timer" fake_machine_test.py slow_profile ${fake})
tacho_add_script_test("A CPU that is added later has switches and samples" fake_machine_test.py added_cpu ${fake})
tacho_add_script_test("stats counts a multipath disk once, and does not sleep for each CPU's clock rate"
  fake_machine_test.py stats ${fake})

# Each would remove the instances that another's killed process has left.
set(alone RESOURCE_LOCK tracefs)
tacho_add_script_test("Tracepoints agree with the kernel's text trace"
  ftrace_test.py fields ${programs} PROPERTIES ${alone})
tacho_add_script_test("Wake-ups, preemptions and blocked stacks are named"
  ftrace_test.py scheduling ${programs} PROPERTIES ${alone})
tacho_add_script_test("In a pid namespace, kernel events land on the right thread"
  ftrace_test.py namespace ${programs} PROPERTIES ${alone})
# So would the `tacho recover` of any test, on a machine that has tracefs mounted.
tacho_add_script_test("Kills leave no instance, and recovery drains them"
  ftrace_test.py kills ${programs} PROPERTIES RUN_SERIAL ON)
tacho_add_script_test("Tracepoints are in crash dumps, small buffers and snapshots"
  ftrace_test.py endings ${programs} PROPERTIES ${alone})
tacho_add_script_test("Kernel events that overrun their buffer are counted"
  ftrace_test.py overruns ${programs} PROPERTIES ${alone})
tacho_add_script_test("On Debian's kernel, disks, interrupts, gator's counters and throttling are recorded"
  machine_test.py machine ${programs} $<TARGET_FILE:tacho_quota_workload> PROPERTIES LABELS guest)
