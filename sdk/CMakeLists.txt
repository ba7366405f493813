# These are compiled file by file, so that nothing is inlined into the hot path or a signal handler by accident.
tacho_sources(sources session process record)
add_library(tacho ${sources}
  $<TARGET_OBJECTS:tacho_collectors> $<TARGET_OBJECTS:tacho_formats> $<TARGET_OBJECTS:tacho_platform>)
tacho_add_folders(tacho settings)
tacho_add_folders(tacho queues)
tacho_add_folders(tacho buffer triggers write)
add_library(tacho::tacho ALIAS tacho)
tacho_library_part(tacho)
target_include_directories(tacho PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(tacho SYSTEM PRIVATE ${TACHO_CONCURRENTQUEUE_INCLUDE_DIR})
target_link_libraries(tacho PRIVATE tacho::zstd Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tacho PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
