function(add_profile_test name case)
  tacho_add_script_test(${name} profiles_test.py ${case} $<TARGET_FILE:tacho_scenarios>)
  if(ARGN)
    set_tests_properties(${name} PROPERTIES ${ARGN})
  endif()
endfunction()

add_profile_test("WPR profiles inherit, add, remove and set" inheritance)
add_profile_test("A WPR profile is chosen by Id, Name or default, and the user's settings win" choosing
  RESOURCE_LOCK tracefs)
add_profile_test("What a WPR profile cannot have is named, and the rest records unless it is Strict" unknown)
add_profile_test("A WPR profile's counters are counted and sampled" counters)
add_profile_test("A WPR profile loads in Notepad's encodings, and a malformed one gets its line" malformed)
add_profile_test("Published WPR profiles load and record" published)
