add_executable(tacho_fleet_workload workload.cpp)
tacho_target(tacho_fleet_workload)
target_link_libraries(tacho_fleet_workload PRIVATE tacho::tacho Threads::Threads)

add_executable(tacho_table_reader table_reader.c)
tacho_target(tacho_table_reader)
target_link_libraries(tacho_table_reader PRIVATE tacho::analysis)
if(TACHO_SANITIZE)
  # The library needs the C++ part of the sanitizers' runtime.
  set_target_properties(tacho_table_reader PROPERTIES LINKER_LANGUAGE CXX)
endif()

# A case is a function of the script.
function(tacho_add_fleet_tests title script)
  foreach(case IN LISTS ARGN)
    string(REPLACE _ " " words ${case})
    tacho_add_script_test("${title}: ${words}" ${script} ${case} $<TARGET_FILE:tacho_fleet_workload>
      $<TARGET_FILE:tacho_table_reader> ${PROJECT_BINARY_DIR}/python)
  endforeach()
endfunction()

tacho_add_fleet_tests("Many traces" commands_test.py add_up count_no_piece_twice go_on_past_damage are_split_by_metadata
  have_the_worst_explained keep_their_own_unknowns have_one_tail have_a_range_each are_gated_together
  are_exported_together need_few_descriptors are_redacted are_read_from_c)
tacho_add_fleet_tests(top top_test.py follows_a_stream follows_a_ring follows_rotated_files counts_each_event_once
  fills_a_terminal names_each_mistake)

# These need Python packages. A sanitized library cannot be loaded into an ordinary interpreter.
if(NOT TACHO_SANITIZE)
  tacho_add_fleet_tests(Python python_test.py agrees_with_report is_read_by_each_library reads_ranges_alike
    converts_only_what_is_new keeps_text_as_text names_each_mistake writes_otlp writes_pprof runs_the_recipes
    runs_on_spark is_installed_by_pip)
  set_tests_properties("Python: is installed by pip" "Python: runs on spark" PROPERTIES COST 90)
endif()
