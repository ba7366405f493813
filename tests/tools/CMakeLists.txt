tacho_add_tests(tacho_tools_tests
  dump_test.cpp
  export_test.cpp
  fixture.cpp
  process_test.cpp
  report_test.cpp
  usage_test.cpp)
