# Tacho's stand-in for Tracy, for FetchContent with -DFETCHCONTENT_SOURCE_DIR_TRACY= set to this folder, and for
# add_subdirectory().
cmake_minimum_required(VERSION 3.21)

include("${CMAKE_CURRENT_LIST_DIR}/find_tacho.cmake")

# Projects set private options on this target and install it, which an imported or interface target would refuse.
add_library(TracyClient STATIC client.c)
add_library(Tracy::TracyClient ALIAS TracyClient)
if(CMAKE_CXX_COMPILER_LOADED)
  set_source_files_properties(client.c PROPERTIES LANGUAGE CXX)
endif()
set_target_properties(TracyClient PROPERTIES OUTPUT_NAME tacho-tracy-client POSITION_INDEPENDENT_CODE ON)
target_link_libraries(TracyClient PUBLIC tacho::tracy)
target_compile_definitions(TracyClient PUBLIC ${tacho_tracy_definitions})

# A project can export its own targets only if those that they link are exported. None of this is part of a plain
# installation, where it could be taken for Tracy.
install(TARGETS TracyClient EXPORT TracyConfig ARCHIVE DESTINATION lib/tacho/tracy EXCLUDE_FROM_ALL)
install(EXPORT TracyConfig NAMESPACE Tracy:: FILE TracyTargets.cmake DESTINATION lib/tacho/tracy EXCLUDE_FROM_ALL)
export(EXPORT TracyConfig NAMESPACE Tracy:: FILE TracyTargets.cmake)
