# Built only for Windows. self_test.py and etw_test.py run these programs there, or under Wine.

function(tacho_windows_test_program name)
  tacho_target(${name})
  set_target_properties(${name} PROPERTIES PREFIX "" RUNTIME_OUTPUT_DIRECTORY ${tacho_BINARY_DIR}/bin
    LIBRARY_OUTPUT_DIRECTORY ${tacho_BINARY_DIR}/bin)
  # A PDB, for the trace to name and DbgHelp to read.
  if(MSVC)
    target_compile_options(${name} PRIVATE /Z7)
    target_link_options(${name} PRIVATE /DEBUG)
  elseif(has_pdb_option)
    target_link_options(${name} PRIVATE LINKER:--pdb=${tacho_BINARY_DIR}/bin/${name}.pdb)
    # Wine's DbgHelp makes nothing of this linker's PDB, nor of a later DWARF.
    target_compile_options(${name} PRIVATE -gdwarf-4 -g1)
  endif()
endfunction()

if(NOT MSVC)
  include(CheckLinkerFlag)
  check_linker_flag(CXX LINKER:--pdb= has_pdb_option)
endif()

add_executable(scenarios scenarios.cpp endings.cpp macros.cpp macros.c waits.cpp)
add_library(plugin MODULE plugin.cpp)
add_executable(plugin_host plugin_host.cpp)
add_executable(etw_program etw_program.cpp)
add_executable(etw_calls etw_calls.cpp $<TARGET_OBJECTS:tacho_platform>
  ../../collectors/etw/native_api_windows.cpp ../../collectors/etw/consumer_windows.cpp
  ../../collectors/etw/guid.cpp)
foreach(name scenarios plugin plugin_host etw_program etw_calls)
  tacho_windows_test_program(${name})
endforeach()
foreach(name scenarios plugin etw_program)
  target_link_libraries(${name} PRIVATE tacho::tacho)
endforeach()

find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND AND TACHO_BUILD_TOOLS)
  foreach(test self_test etw_test)
    add_test(NAME ${test} COMMAND Python3::Interpreter -m tests.windows.${test} $<TARGET_FILE_DIR:scenarios>
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 LABELS windows)
  endforeach()
endif()
