# Everything that answers questions about a trace. It prints nothing and parses no option.
add_library(tacho_analysis STATIC $<TARGET_OBJECTS:tacho_collectors>)
tacho_add_folders(tacho_analysis model summary wording)
tacho_add_folders(tacho_analysis explain)
tacho_add_folders(tacho_analysis COLD gates edit kernel symbols live)
tacho_library_part(tacho_analysis)
include(${tacho_SOURCE_DIR}/cmake/analysis_libraries.cmake)
target_include_directories(tacho_analysis SYSTEM PUBLIC ${TACHO_ZSTD_INCLUDE_DIR})
target_link_libraries(tacho_analysis PUBLIC tacho_reader tacho_collectors)

# GCC 12 sees an overlap in "literal" + std::string that is not there (its bug 105329).
target_compile_options(tacho_analysis PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# Checking format strings takes GCC a tenth of its time. Builds with Clang, and those file by file, still check them.
if(TACHO_UNITY_BUILD)
  target_compile_definitions(tacho_analysis PUBLIC $<$<CXX_COMPILER_ID:GNU>:FMT_CONSTEVAL=>)
endif()

# The public library, of <tacho/analysis.h>.
if(NOT WIN32)
  add_library(tacho_tables SHARED)
  add_library(tacho::analysis ALIAS tacho_tables)
  tacho_add_folders(tacho_tables tables)
  tacho_library_part(tacho_tables)
  set_target_properties(tacho_tables PROPERTIES OUTPUT_NAME tacho-analysis EXPORT_NAME analysis
    SOVERSION ${tacho_VERSION_MAJOR}.${tacho_VERSION_MINOR} LIBRARY_OUTPUT_DIRECTORY ${tacho_BINARY_DIR}/lib)
  target_include_directories(tacho_tables PUBLIC $<BUILD_INTERFACE:${tacho_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(tacho_tables PRIVATE tacho_analysis)
  target_link_options(tacho_tables PRIVATE LINKER:--version-script=${tacho_SOURCE_DIR}/cmake/exports.map)
endif()
