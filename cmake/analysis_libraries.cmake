# Gives the reader and the analysis their libraries.

# A library that is only headers serves any target. Where a cross build lacks one, it takes that of the machine that
# builds, through a folder of links: the system's own headers beside it are for another system.
function(tacho_use_headers target header)
  string(REGEX MATCH "^[^/]+" top ${header})
  string(TOUPPER TACHO_${top}_INCLUDE_DIR variable)
  find_path(${variable} ${header})
  if(${variable} AND NOT (CMAKE_CROSSCOMPILING AND ${variable} MATCHES "^/usr(/local)?/include$"))
    target_include_directories(${target} SYSTEM PUBLIC ${${variable}})
    return()
  endif()
  find_path(${variable} ${header} PATHS /usr/local/include /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/borrowed)
  file(CREATE_LINK ${${variable}}/${top} ${CMAKE_CURRENT_BINARY_DIR}/borrowed/${top} SYMBOLIC)
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/borrowed)
endfunction()

tacho_use_headers(tacho_reader tsl/robin_map.h)
tacho_use_headers(tacho_analysis nlohmann/json.hpp)

if(WIN32)
  find_package(fmt CONFIG QUIET)
  if(fmt_FOUND)
    target_link_libraries(tacho_analysis PUBLIC fmt::fmt)
  else()
    tacho_use_headers(tacho_analysis fmt/format.h)
    target_compile_definitions(tacho_analysis PUBLIC FMT_HEADER_ONLY)
  endif()
  target_link_libraries(tacho_analysis PUBLIC dbghelp)
else()
  find_package(fmt REQUIRED)
  find_path(TACHO_LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
  find_library(TACHO_LIBDW_LIBRARY dw REQUIRED)
  find_library(TACHO_LIBELF_LIBRARY elf REQUIRED)
  find_path(TACHO_TRACEEVENT_INCLUDE_DIR traceevent/event-parse.h REQUIRED)
  find_library(TACHO_TRACEEVENT_LIBRARY traceevent REQUIRED)
  find_path(TACHO_RE2_INCLUDE_DIR re2/re2.h REQUIRED)
  find_library(TACHO_RE2_LIBRARY re2 REQUIRED)
  target_include_directories(tacho_analysis SYSTEM PUBLIC
    ${TACHO_LIBDW_INCLUDE_DIR} ${TACHO_TRACEEVENT_INCLUDE_DIR} ${TACHO_RE2_INCLUDE_DIR})
  target_link_libraries(tacho_analysis PUBLIC
    fmt::fmt ${TACHO_LIBDW_LIBRARY} ${TACHO_LIBELF_LIBRARY} ${TACHO_TRACEEVENT_LIBRARY} ${TACHO_RE2_LIBRARY})
endif()
