add_library(tacho
  api.cpp collector_stream.cpp compressor.cpp crash_note.cpp description.cpp doorbell_linux.cpp lanes.cpp metadata.cpp
  output.cpp pool.cpp process_life_linux.cpp record.cpp run_time_sites.cpp runtime.cpp session.cpp settings.cpp
  signals_linux.cpp site_table.cpp slow_path.cpp stack_linux.cpp storage.cpp stream_writer.cpp
  thread_state.cpp timeline.cpp trace_path.cpp triggers.cpp writer.cpp
  $<TARGET_OBJECTS:tacho_collectors> $<TARGET_OBJECTS:tacho_formats> $<TARGET_OBJECTS:tacho_platform>)
add_library(tacho::tacho ALIAS tacho)
tacho_library_part(tacho)
target_include_directories(tacho PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(tacho SYSTEM PRIVATE ${TACHO_CONCURRENTQUEUE_INCLUDE_DIR})
target_link_libraries(tacho PRIVATE tacho::zstd Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tacho PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
