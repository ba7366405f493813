find_package(Catch2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
include(Catch)
# GPU drivers are not built for ThreadSanitizer.
if(NOT TACHO_SANITIZE MATCHES thread)
  find_package(CUDAToolkit QUIET)
endif()

set(TACHO_TEST_COMMAND "" CACHE FILEPATH "A tacho command from another build, for the tests to use")
if(TACHO_TEST_COMMAND)
  set(command ${TACHO_TEST_COMMAND})
else()
  set(command $<TARGET_FILE:tacho_command>)
endif()

# Optimising Catch2 and its macros takes far longer than it saves.
set(unoptimised -O0 -U_FORTIFY_SOURCE)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS "${unoptimised}")

tacho_unity(sources support
  support/process.cpp support/temp_dir.cpp support/trace.cpp support/trace_builder.cpp support/traced.cpp)
add_library(tacho_test_support STATIC support/main.cpp ${sources} $<TARGET_OBJECTS:tacho_collectors>)
tacho_target(tacho_test_support)
target_link_libraries(tacho_test_support PUBLIC Catch2::Catch2 nlohmann_json::nlohmann_json tacho_reader)
target_compile_definitions(tacho_test_support PUBLIC
  TACHO_COMMAND="${command}"
  TACHO_CONFINED="$<TARGET_FILE:tacho_confined>"
  TACHO_SCENARIOS="$<TARGET_FILE:tacho_scenarios>"
  TACHO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Parsing these takes longer than the rest of a test's file.
file(GENERATE OUTPUT headers.cpp CONTENT "")
add_library(tacho_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/headers.cpp)
tacho_target(tacho_test_headers)
target_link_libraries(tacho_test_headers PRIVATE Catch2::Catch2 nlohmann_json::nlohmann_json)
target_compile_options(tacho_test_headers PRIVATE ${unoptimised})
target_precompile_headers(tacho_test_headers PRIVATE support/catch.hpp <filesystem> <nlohmann/json.hpp> <thread>)

# In seconds. No test may come near it, however slow the machine is.
set(hang_limit 900)

# One executable a source folder, and one CTest test a test case, labelled with the folder's name.
function(tacho_add_tests name)
  tacho_unity(sources ${name} ${ARGN})
  add_executable(${name} ${sources})
  tacho_target(${name})
  target_link_libraries(${name} PRIVATE tacho_test_support)
  target_compile_options(${name} PRIVATE ${unoptimised})
  target_precompile_headers(${name} REUSE_FROM tacho_test_headers)
  add_dependencies(${name} tacho_scenarios)
  if(NOT TACHO_TEST_COMMAND)
    add_dependencies(${name} tacho_command)
  endif()
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  catch_discover_tests(${name} PROPERTIES SKIP_RETURN_CODE 4 TIMEOUT ${hang_limit} LABELS ${folder})
endfunction()

# tacho_add_script_test(NAME SCRIPT [ARG]... [PROPERTIES KEY VALUE...])
# The script is in this folder. It finds the command in TACHO and the build's sanitizers in SANITIZERS, and exits with 77
# to be skipped.
function(tacho_add_script_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" PROPERTIES)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${test_UNPARSED_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${hang_limit} LABELS ${folder} ENVIRONMENT
    "TACHO=${command};SANITIZERS=${TACHO_SANITIZE};PYTHONPATH=${PROJECT_SOURCE_DIR};PYTHONDONTWRITEBYTECODE=1"
    ${test_PROPERTIES})
endfunction()

add_subdirectory(programs)
add_subdirectory(platform)
add_subdirectory(formats)
add_subdirectory(collectors)
add_subdirectory(sdk)
add_subdirectory(analysis)
add_subdirectory(tools)
add_subdirectory(kernel)
add_subdirectory(stacks)
add_subdirectory(counters)
add_subdirectory(pcm)
add_subdirectory(soak)
add_subdirectory(config)
add_subdirectory(fuzz)
add_subdirectory(golden)
add_subdirectory(project)
add_subdirectory(docs)
add_subdirectory(guest)
add_subdirectory(hitches)
add_subdirectory(gpu)
add_subdirectory(fleet)
if(TARGET tacho_tracy)
  add_subdirectory(tracy)
endif()
if(TARGET tacho_preload)
  add_subdirectory(preload)
endif()
if(TACHO_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
