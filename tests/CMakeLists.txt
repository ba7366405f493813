find_package(Catch2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
include(Catch)

add_library(tacho_test_support STATIC
  support/main.cpp support/process.cpp support/temp_dir.cpp support/trace.cpp support/trace_builder.cpp)
tacho_target(tacho_test_support)
target_link_libraries(tacho_test_support PUBLIC Catch2::Catch2 nlohmann_json::nlohmann_json tacho_reader)
target_compile_definitions(tacho_test_support PUBLIC
  TACHO_COMMAND="$<TARGET_FILE:tacho_command>"
  TACHO_SCENARIOS="$<TARGET_FILE:tacho_scenarios>"
  TACHO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One executable a source folder, and one CTest test a test case, labelled with the folder's name.
function(tacho_add_tests name)
  add_executable(${name} ${ARGN})
  tacho_target(${name})
  target_link_libraries(${name} PRIVATE tacho_test_support)
  add_dependencies(${name} tacho_command tacho_scenarios)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  catch_discover_tests(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS ${folder})
endfunction()

# A test that is a script of this folder. It finds the command in TACHO, and exits with 77 to be skipped.
function(tacho_add_script_test name script)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 LABELS ${folder} ENVIRONMENT
    "TACHO=$<TARGET_FILE:tacho_command>;PYTHONPATH=${PROJECT_SOURCE_DIR};PYTHONDONTWRITEBYTECODE=1")
endfunction()

add_subdirectory(programs)
add_subdirectory(formats)
add_subdirectory(collectors)
add_subdirectory(sdk)
add_subdirectory(tools)
add_subdirectory(golden)
add_subdirectory(project)
add_subdirectory(guest)
if(TACHO_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
