find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(TACHO_HTTPLIB REQUIRED QUIET IMPORTED_TARGET cpp-httplib)

add_executable(tacho_fuzz_subject subject.cpp)
tacho_target(tacho_fuzz_subject)
target_link_libraries(tacho_fuzz_subject PRIVATE tacho::tacho Threads::Threads)

# The targets call commands, and parts of the library that a shared one hides, so they take the objects of both.
tacho_unity(support support ../collectors/etw/fake_etw.cpp ../collectors/etw/records.cpp
  ../support/process.cpp ../support/temp_dir.cpp ../support/trace_builder.cpp)
add_library(tacho_fuzz_targets STATIC ${support}
  etw.cpp ftrace.cpp host_files.cpp made_seeds.cpp options.cpp pcm.cpp perf.cpp profile.cpp recovery.cpp settings.cpp
  sink.cpp target.cpp trace.cpp unwind.cpp
  "$<FILTER:$<TARGET_OBJECTS:tacho_command>,EXCLUDE,/main\\.cpp\\.o$>"
  "$<FILTER:$<TARGET_OBJECTS:tacho>,INCLUDE,/(tacho_settings|settings/[a-z_]+)\\.cpp\\.o$>"
  $<TARGET_OBJECTS:tacho_collectors>)
tacho_target(tacho_fuzz_targets)
add_dependencies(tacho_fuzz_targets tacho_command tacho_fuzz_subject)
target_compile_options(tacho_fuzz_targets PRIVATE ${unoptimised})
target_compile_definitions(tacho_fuzz_targets PRIVATE TACHO_COMMAND="${command}"
  TACHO_FUZZ_SUBJECT="$<TARGET_FILE:tacho_fuzz_subject>" TACHO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(tacho_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(tacho_fuzz_targets SYSTEM PRIVATE ${TACHO_ZSTD_INCLUDE_DIR})
target_link_libraries(tacho_fuzz_targets PUBLIC tacho_analysis pugixml::pugixml PkgConfig::TACHO_HTTPLIB)

add_executable(tacho_fuzz_replay replay.cpp)
tacho_target(tacho_fuzz_replay)
target_link_libraries(tacho_fuzz_replay PRIVATE tacho_fuzz_targets)

if(TACHO_SANITIZE MATCHES fuzzer-no-link)
  add_executable(tacho_fuzz libfuzzer.cpp)
  tacho_target(tacho_fuzz)
  target_link_libraries(tacho_fuzz PRIVATE tacho_fuzz_targets)
  target_link_options(tacho_fuzz PRIVATE -fsanitize=fuzzer)
endif()

foreach(target trace buffer core settings perf ftrace etw pcm profile unwind host_files options)
  file(GLOB findings CONFIGURE_DEPENDS findings/${target}-*)
  set(name "The fuzz target takes its seeds and past findings: ${target}")
  add_test(NAME ${name} COMMAND tacho_fuzz_replay ${target} ${findings})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 LABELS fuzz)
endforeach()
