# What the library needs to write a trace, and to recover another process's.
add_library(tacho_formats OBJECT
  about.cpp anchor_line.cpp buffer.cpp buffer_file.cpp chunk.cpp chunk_encoder.cpp crc32.cpp history.cpp recovery.cpp
  remainder.cpp segment_encoder.cpp site.cpp size_cap.cpp stream_cursor.cpp trace_file.cpp)
tacho_library_part(tacho_formats)

if(TACHO_BUILD_TOOLS)
  add_library(tacho_reader STATIC
    reader/chunk_decoder.cpp reader/chunk_index.cpp reader/interner.cpp reader/recording.cpp
    reader/segment_decoder.cpp
    reader/threads.cpp reader/trace_bytes.cpp reader/trace_reader.cpp reader/vocabulary.cpp
    $<TARGET_OBJECTS:tacho_formats> $<TARGET_OBJECTS:tacho_platform>)
  tacho_target(tacho_reader)
  target_include_directories(tacho_reader SYSTEM PRIVATE ${TACHO_ZSTD_INCLUDE_DIR})
  target_link_libraries(tacho_reader PUBLIC ${TACHO_ZSTD_LIBRARY} Threads::Threads)
endif()
