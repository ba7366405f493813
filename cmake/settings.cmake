# How Tacho's own targets are compiled. Nothing here reaches a project that includes Tacho.

option(TACHO_WERROR "Treat warnings as errors" OFF)
set(TACHO_SANITIZE "" CACHE STRING "Sanitizers for Tacho's own targets, such as address,undefined")

if(WIN32)
  set(TACHO_OTHER_SYSTEM linux)
else()
  set(TACHO_OTHER_SYSTEM windows)
endif()

function(tacho_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF C_STANDARD 11 C_STANDARD_REQUIRED ON)
  target_include_directories(${target} PRIVATE ${tacho_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE TACHO_VERSION="${tacho_VERSION}")
  if(MSVC)
    # The code narrows integers as GCC and Clang allow without a warning, and pads what it aligns.
    target_compile_options(${target} PRIVATE /W3 /utf-8 /permissive- /bigobj /wd4244 /wd4267 $<$<BOOL:${TACHO_WERROR}>:/WX>)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS NOMINMAX)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${TACHO_WERROR}>:-Werror>)
  endif()
  if(MINGW)
    # So that nothing of the compiler's has to be shipped beside it.
    target_link_options(${target} PRIVATE -static)
    # A unity build can have more sections than the usual object format allows.
    target_compile_options(${target} PRIVATE -Wa,-mbig-obj)
  endif()
  if(TACHO_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${TACHO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${TACHO_SANITIZE})
  endif()
endfunction()

# A part of the library that goes into other people's programs and plugins.
function(tacho_library_part target)
  tacho_target(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} SYSTEM PRIVATE ${TACHO_ZSTD_INCLUDE_DIR})
  # A host project that names no build type still gets a cheap tracer.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()

# The C++ files of some folders, and not of those below them. One named *_linux.cpp or *_windows.cpp is for that
# system alone.
function(tacho_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB files CONFIGURE_DEPENDS ${patterns})
  list(FILTER files EXCLUDE REGEX "_${TACHO_OTHER_SYSTEM}(_test)?\\.cpp$")
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/unity.cmake)
