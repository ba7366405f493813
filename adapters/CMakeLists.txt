add_subdirectory(tracy)

# The preloaded library needs glibc's loader. Built with a sanitizer, it could not be loaded into an ordinary program.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_QUIET ON)
check_symbol_exists(__GLIBC__ features.h TACHO_HAS_GLIBC)
if(TACHO_HAS_GLIBC AND NOT TACHO_SANITIZE)
  add_subdirectory(preload)
  add_subdirectory(vulkan_layer)
endif()
