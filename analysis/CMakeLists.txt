# Everything that answers questions about a trace. It prints nothing and parses no option.
add_library(tacho_analysis STATIC $<TARGET_OBJECTS:tacho_collectors>)
tacho_add_folders(tacho_analysis model summary wording)
tacho_add_folders(tacho_analysis explain)
tacho_add_folders(tacho_analysis COLD gates edit kernel symbols)
tacho_target(tacho_analysis)
target_include_directories(tacho_analysis SYSTEM PUBLIC ${TACHO_ZSTD_INCLUDE_DIR})
target_link_libraries(tacho_analysis PUBLIC tacho_reader tacho_collectors)

# GCC 12 sees an overlap in "literal" + std::string that is not there (its bug 105329).
target_compile_options(tacho_analysis PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# Checking format strings takes GCC a tenth of its time. Builds with Clang, and those file by file, still check them.
if(TACHO_UNITY_BUILD)
  target_compile_definitions(tacho_analysis PUBLIC $<$<CXX_COMPILER_ID:GNU>:FMT_CONSTEVAL=>)
endif()
