tacho_sources(sources . *)
add_executable(tacho_command ${sources})
tacho_target(tacho_command)
set_target_properties(tacho_command PROPERTIES OUTPUT_NAME tacho RUNTIME_OUTPUT_DIRECTORY ${tacho_BINARY_DIR}/bin)
target_link_libraries(tacho_command PRIVATE tacho_analysis)
include(${tacho_SOURCE_DIR}/cmake/command_libraries.cmake)
include(${tacho_SOURCE_DIR}/cmake/web.cmake)

# With a precompiled header, GCC forgets the pragmas by which its library quiets false warnings.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_precompile_headers(tacho_command PRIVATE <algorithm> <cmath> <deque> <filesystem> <fmt/format.h> <functional>
    <map> <memory> <optional> <span> <unordered_map> <vector>)
endif()

# The option parser runs once, and optimising it would take longer than any other file.
if(NOT MSVC)
  set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE" SKIP_PRECOMPILE_HEADERS ON)
endif()
