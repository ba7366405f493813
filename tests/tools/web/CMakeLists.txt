# A case is a function of the script. The tests of `view` take turns, since several need the Perfetto UI's one port.
function(tacho_add_web_tests title script)
  foreach(case IN LISTS ARGN)
    string(REPLACE _ " " words ${case})
    tacho_add_script_test("${title}: ${words}" ${script} ${case} $<TARGET_FILE:tacho_scenarios>)
    set_tests_properties("${title}: ${words}" PROPERTIES RESOURCE_LOCK ${script})
  endforeach()
endfunction()

tacho_add_web_tests(view view_test.py serves_once outlasts_a_broken_download refuses_other_users starts_the_browser
  takes_addresses_as_typed names_each_mistake proposes_a_range exports_a_range opens_in_perfetto
  opens_a_range_from_another_port says_what_it_waits_for helps_when_the_ui_does_not_load)
tacho_add_web_tests("report --html" report_test.py shows_a_game shows_a_server explains_only_what_is_chosen
  keeps_text_as_text stays_small_and_keeps_spikes says_what_is_missing is_written_with_care)
tacho_add_web_tests("report --html" report_use_test.py is_explored_in_chromium is_explored_in_firefox pictures_each_hitch
  plots_what_is_true stays_readable)
