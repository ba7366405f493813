# The stand-in for Tracy. Its headers and its CMake package are installed in a folder that no search finds by itself, and
# this file defines none of Tracy's target names, so a real Tracy is never shadowed.

tacho_sources(sources .)
set(tracy_dir ${CMAKE_INSTALL_DATADIR}/tacho/tracy)

# On Windows it is always an archive, since its functions are not marked for export.
if(WIN32)
  set(kind STATIC)
endif()
add_library(tacho_tracy ${kind} ${sources})
add_library(tacho::tracy ALIAS tacho_tracy)
tacho_library_part(tacho_tracy)
set_target_properties(tacho_tracy PROPERTIES
  OUTPUT_NAME tacho-tracy EXPORT_NAME tracy VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  INSTALL_RPATH $ORIGIN)
target_compile_definitions(tacho_tracy PRIVATE TRACY_ENABLE INTERFACE $<$<AND:$<BOOL:${WIN32}>,$<BOOL:${BUILD_SHARED_LIBS}>>:TACHO_DLL>)
foreach(folder public public/tracy)
  target_include_directories(tacho_tracy SYSTEM PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}> $<INSTALL_INTERFACE:${tracy_dir}/${folder}>)
endforeach()
# Linking tacho::tacho in the usual way would raise a program's standard to C++17.
target_include_directories(tacho_tracy INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tacho_tracy PRIVATE tacho INTERFACE $<LINK_ONLY:tacho>)

if(NOT TACHO_INSTALL)
  return()
endif()

install(TARGETS tacho_tracy EXPORT tacho)
install(DIRECTORY public DESTINATION ${tracy_dir})

# For bindings that load Tracy's client by its name, as C# does.
if(NOT WIN32)
  add_library(tacho_tracy_client SHARED $<TARGET_OBJECTS:tacho_tracy>)
  tacho_target(tacho_tracy_client)
  target_link_libraries(tacho_tracy_client PRIVATE tacho)
  target_link_options(tacho_tracy_client PRIVATE LINKER:-z,nodelete)
  set_target_properties(tacho_tracy_client PROPERTIES OUTPUT_NAME TracyClient LINKER_LANGUAGE CXX INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS tacho_tracy_client LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tacho/tracy)
endif()

file(RELATIVE_PATH tacho_package ${CMAKE_INSTALL_FULL_DATADIR}/tacho/tracy ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/tacho)
configure_file(package/find_tacho.cmake.in package/find_tacho.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/package/find_tacho.cmake package/TracyConfig.cmake
  package/TracyConfigVersion.cmake package/client.c DESTINATION ${tracy_dir})
install(FILES package/subproject.cmake DESTINATION ${tracy_dir} RENAME CMakeLists.txt)

file(RELATIVE_PATH pc_tracy_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_DATADIR}/tacho/tracy)
configure_file(package/tacho-tracy.pc.in package/tacho-tracy.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/package/tacho-tracy.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
