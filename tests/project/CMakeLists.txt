# Tacho as other projects meet it. Each library is built or installed once, and the tests that need it share it.

set(work ${CMAKE_CURRENT_BINARY_DIR}/work)
if(BUILD_SHARED_LIBS)
  set(kind shared)
else()
  set(kind static)
endif()

tacho_add_script_test("This build installs, and the tree can be moved"
  install_test.sh ${PROJECT_BINARY_DIR} ${work}/own PROPERTIES FIXTURES_SETUP own)

foreach(compiler g++ clang++)
  tacho_add_script_test("FetchContent gives a static and a shared library: ${compiler}"
    subproject_test.sh ${compiler} ${work}/${compiler} PROPERTIES FIXTURES_SETUP ${compiler} COST 100)

  tacho_add_script_test("This build's ${kind} library works installed: ${compiler}"
    installed_test.sh ${compiler} ${work}/own PROPERTIES FIXTURES_REQUIRED own)

  tacho_add_script_test("A subproject's shared library works installed: ${compiler}"
    installed_test.sh ${compiler} ${work}/${compiler} PROPERTIES FIXTURES_REQUIRED ${compiler})

  tacho_add_script_test("A plugin with a scope in an inline function can be unloaded: ${compiler}"
    plugin_test.sh ${compiler} ${work}/${compiler} PROPERTIES FIXTURES_REQUIRED ${compiler})

  tacho_add_script_test("The headers are free of warnings: ${compiler}" headers_test.sh ${compiler} warnings)
  tacho_add_script_test("TACHO_DISABLE needs no library and evaluates nothing: ${compiler}"
    headers_test.sh ${compiler} disabled)
  tacho_add_script_test("TACHO_NO_SHORT_MACROS leaves only the long ones: ${compiler}"
    headers_test.sh ${compiler} long_names)
  tacho_add_script_test("A bare pointer is no name: ${compiler}" headers_test.sh ${compiler} bare_pointer)
  tacho_add_script_test("A counter takes only a number: ${compiler}" headers_test.sh ${compiler} counter_values)
  tacho_add_script_test("The manual's snippets compile: ${compiler}" snippets_test.py ${compiler} ${CUDAToolkit_INCLUDE_DIRS})
  tacho_add_script_test("The macros compile where __LINE__ is no constant: ${compiler}"
    headers_test.sh ${compiler} variable_line)

  set(library ${work}/${compiler} PROPERTIES FIXTURES_REQUIRED ${compiler})
  tacho_add_script_test("The macros work in an inline function of C: ${compiler}"
    headers_test.sh ${compiler} inline ${library})
  tacho_add_script_test("The macros work in a constexpr function: ${compiler}"
    headers_test.sh ${compiler} constexpr ${library})
  tacho_add_script_test("Different functions give their scopes different names: ${compiler}"
    headers_test.sh ${compiler} names ${library})
  tacho_add_script_test("Every type of integer is recorded as an integer: ${compiler}"
    headers_test.sh ${compiler} integers ${library})
endforeach()

tacho_add_script_test("A jump past a scope ends no other scope"
  headers_test.sh g++ jumps ${work}/g++ PROPERTIES FIXTURES_REQUIRED g++)
tacho_add_script_test("nvcc accepts the macros in templates and in code for the GPU" headers_test.sh g++ nvcc)

foreach(linker bfd gold lld mold)
  tacho_add_script_test("A small program's crash is named, whichever linked it: ${linker}"
    linker_test.sh ${linker} ${work}/g++ PROPERTIES FIXTURES_REQUIRED g++)
endforeach()

tacho_add_script_test("The Debian package names its dependencies, and a program built against it records"
  package_test.sh ${PROJECT_BINARY_DIR})
tacho_add_script_test("A program that was written for 0.1.0 records the same events, with its headers or ours"
  released_programs_test.sh ${work}/own PROPERTIES FIXTURES_REQUIRED own)
tacho_add_script_test("The library builds and records on glibc 2.28" libc_test.py glibc ${work}/glibc PROPERTIES COST 100)
tacho_add_script_test("The library builds and records on musl" libc_test.py musl ${work}/musl PROPERTIES COST 100)
tacho_add_script_test("Without zstd or ConcurrentQueue, one line says how to get them" missing_libraries_test.sh)
tacho_add_script_test("./run tells an ordinary user what needs sudo" setup_test.sh)
tacho_add_script_test("The include check finds cycles and includes that point back" includes_test.sh)
tacho_add_script_test("The name check finds two types of one name" names_test.sh)

add_executable(tacho_skipping_cases skipping_cases.cpp)
tacho_target(tacho_skipping_cases)
target_compile_options(tacho_skipping_cases PRIVATE ${unoptimised})
target_link_libraries(tacho_skipping_cases PRIVATE tacho_test_support)
tacho_add_script_test("A skip hides no failure" skips_test.sh $<TARGET_FILE:tacho_skipping_cases>)

# Only so that these files are compiled and tidied like all others.
add_library(tacho_project_sources OBJECT consumer/main.c consumer/main.cpp plugin.cpp plugin_host.c)
tacho_target(tacho_project_sources)
target_link_libraries(tacho_project_sources PRIVATE tacho::tacho)
