# For CMAKE_PROJECT_tacho_INCLUDE, in a cross build that is only for the tests. To save time, only the library is
# fully optimised. With -O0, the objects would have so many sections that linking took minutes.

set(TACHO_COLD_OPTIONS "" CACHE STRING "")

function(tacho_make_quick)
  target_precompile_headers(tacho PRIVATE <algorithm> <array> <atomic> <optional> <span> <string_view>)
  foreach(target tacho_reader tacho_analysis tacho_command)
    target_compile_options(${target} PRIVATE -O1)
  endforeach()
endfunction()

cmake_language(DEFER CALL tacho_make_quick)
