# Tacho's stand-in for Tracy, for find_package(Tracy) with -DTracy_DIR= set to this folder.

include("${CMAKE_CURRENT_LIST_DIR}/find_tacho.cmake")
foreach(tacho_tracy_target Tracy::TracyClient TracyClient)
  if(NOT TARGET ${tacho_tracy_target})
    add_library(${tacho_tracy_target} INTERFACE IMPORTED)
    set_target_properties(${tacho_tracy_target} PROPERTIES
      INTERFACE_LINK_LIBRARIES tacho::tracy INTERFACE_COMPILE_DEFINITIONS "${tacho_tracy_definitions}")
  endif()
endforeach()
