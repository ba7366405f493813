# Someone else's project, in one LANGUAGE. It fetches Tacho from REPOSITORY, or finds it installed.
cmake_minimum_required(VERSION 3.21)
project(consumer ${LANGUAGE})

function(read_settings result)
  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  set(${result} "${CMAKE_BUILD_TYPE}|${CMAKE_${LANGUAGE}_FLAGS}|${CMAKE_CXX_STANDARD}|${BUILD_SHARED_LIBS}|\
${CMAKE_POSITION_INDEPENDENT_CODE}|${options}|${definitions}" PARENT_SCOPE)
endfunction()

read_settings(before)
if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(tacho GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(tacho)
else()
  find_package(tacho 0.1 REQUIRED)
endif()
read_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "Tacho changed its parent's settings from ${before} to ${after}")
endif()

if(LANGUAGE STREQUAL "C")
  add_executable(consumer main.c)
else()
  # It names no standard: Tacho raises an older default to C++17, and no further.
  add_executable(consumer main.cpp)
  target_compile_definitions(consumer PRIVATE EXPECT_CPP17)
endif()
target_link_libraries(consumer PRIVATE tacho::tacho)
install(TARGETS consumer)
