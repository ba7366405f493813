# What the library needs to write a trace, and to recover another process's.
tacho_sources(sources . buffer write)
add_library(tacho_formats OBJECT ${sources})
tacho_library_part(tacho_formats)

if(TACHO_BUILD_TOOLS)
  tacho_sources(sources read)
  add_library(tacho_reader STATIC ${sources} $<TARGET_OBJECTS:tacho_formats> $<TARGET_OBJECTS:tacho_platform>)
  tacho_target(tacho_reader)
  target_include_directories(tacho_reader SYSTEM PRIVATE ${TACHO_ZSTD_INCLUDE_DIR})
  target_link_libraries(tacho_reader PUBLIC ${TACHO_ZSTD_LIBRARY} Threads::Threads)
endif()
