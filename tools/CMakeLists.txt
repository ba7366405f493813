find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_path(TACHO_PROTOZERO_INCLUDE_DIR protozero/pbf_builder.hpp REQUIRED)
find_path(TACHO_LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_library(TACHO_LIBDW_LIBRARY dw REQUIRED)
find_library(TACHO_LIBELF_LIBRARY elf REQUIRED)
find_path(TACHO_TRACEEVENT_INCLUDE_DIR traceevent/event-parse.h REQUIRED)
find_library(TACHO_TRACEEVENT_LIBRARY traceevent REQUIRED)
find_path(TACHO_RE2_INCLUDE_DIR re2/re2.h REQUIRED)
find_library(TACHO_RE2_LIBRARY re2 REQUIRED)
find_package(pugixml REQUIRED)

add_executable(tacho_command
  main.cpp
  input.cpp
  analysis/held_arguments.cpp
  analysis/histogram.cpp
  analysis/kernel_stats.cpp
  analysis/ordering.cpp
  analysis/report.cpp
  analysis/scope_stats.cpp
  analysis/scope_walker.cpp
  analysis/summary.cpp
  analysis/thread_clock.cpp
  commands/config.cpp
  commands/doctor.cpp
  commands/dump.cpp
  commands/export.cpp
  commands/info.cpp
  commands/list.cpp
  commands/pause.cpp
  commands/record.cpp
  commands/recover.cpp
  commands/report.cpp
  commands/snapshot.cpp
  exporters/chrome.cpp
  exporters/csv.cpp
  exporters/folded.cpp
  exporters/perfetto.cpp
  exporters/perfetto_kernel.cpp
  exporters/perfetto_scheduler.cpp
  exporters/timeline.cpp
  kernel/call_stacks.cpp
  kernel/gator_file.cpp
  kernel/kernel_decoder.cpp
  kernel/tracepoint_format.cpp
  output/crash.cpp
  output/info_json.cpp
  output/info_text.cpp
  output/json_writer.cpp
  output/kernel_json.cpp
  output/kernel_report.cpp
  output/output.cpp
  output/progress_bar.cpp
  output/report_json.cpp
  output/report_text.cpp
  output/table.cpp
  output/text.cpp
  output/trace_output.cpp
  output/units.cpp
  output/values.cpp
  system/buffers.cpp
  system/child.cpp
  system/core_file.cpp
  system/symbols.cpp)
tacho_target(tacho_command)
set_target_properties(tacho_command PROPERTIES OUTPUT_NAME tacho RUNTIME_OUTPUT_DIRECTORY ${tacho_BINARY_DIR}/bin)
target_include_directories(tacho_command SYSTEM PRIVATE
  ${TACHO_PROTOZERO_INCLUDE_DIR} ${TACHO_LIBDW_INCLUDE_DIR} ${TACHO_TRACEEVENT_INCLUDE_DIR} ${TACHO_RE2_INCLUDE_DIR})
target_link_libraries(tacho_command PRIVATE
  tacho_collectors tacho_reader CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  pugixml::pugixml ${TACHO_LIBDW_LIBRARY} ${TACHO_LIBELF_LIBRARY} ${TACHO_TRACEEVENT_LIBRARY} ${TACHO_RE2_LIBRARY})

# GCC 12 sees an overlap in "literal" + std::string that is not there (its bug 105329).
target_compile_options(tacho_command PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# The option parser runs once, and optimising it would take longer than any other file.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")
