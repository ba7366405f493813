# What the library needs to write a trace, and to recover another process's.
add_library(tacho_formats OBJECT)
tacho_add_folders(tacho_formats . buffer write)
tacho_library_part(tacho_formats)

if(TACHO_BUILD_TOOLS OR TACHO_BUILD_ANALYSIS)
  add_library(tacho_reader STATIC $<TARGET_OBJECTS:tacho_formats> $<TARGET_OBJECTS:tacho_platform>)
  tacho_add_folders(tacho_reader read)
  tacho_library_part(tacho_reader)
  target_link_libraries(tacho_reader PUBLIC ${TACHO_ZSTD_LIBRARY} Threads::Threads)
endif()
