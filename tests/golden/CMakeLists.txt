add_executable(tacho_golden_recorder recorder.cpp)
tacho_target(tacho_golden_recorder)
target_link_libraries(tacho_golden_recorder PRIVATE tacho::tacho Threads::Threads)

foreach(case fields cut sites threads os_clock lost ring links additions crash)
  tacho_add_script_test("Both readers agree with the golden trace: ${case}" golden_test.py kept ${case})
  tacho_add_script_test("Both readers agree on a fresh trace: ${case}"
    golden_test.py fresh ${case} $<TARGET_FILE:tacho_golden_recorder>)
endforeach()
tacho_add_script_test("Both readers agree with the golden trace: pieces" golden_test.py kept pieces)
foreach(mode stream ring)
  tacho_add_script_test("The buffer of a process that was killed under 0.1.0 opens whole: ${mode}"
    golden_test.py killed killed_${mode})
endforeach()
