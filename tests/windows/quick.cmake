# For CMAKE_PROJECT_tacho_INCLUDE, in a cross build that is only for the tests. To save time, only the library is
# optimised.

set(TACHO_COLD_OPTIONS "" CACHE STRING "")

function(tacho_make_quick)
  target_precompile_headers(tacho PRIVATE <algorithm> <array> <atomic> <optional> <span> <string_view>)
  foreach(target tacho_reader tacho_analysis tacho_command)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endfunction()

cmake_language(DEFER CALL tacho_make_quick)
