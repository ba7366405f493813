# Everything that answers questions about a trace. It prints nothing and parses no option.
tacho_sources(sources *)
add_library(tacho_analysis STATIC ${sources} $<TARGET_OBJECTS:tacho_collectors>)
tacho_target(tacho_analysis)
target_include_directories(tacho_analysis SYSTEM PUBLIC ${TACHO_ZSTD_INCLUDE_DIR})
target_link_libraries(tacho_analysis PUBLIC tacho_reader tacho_collectors)

# GCC 12 sees an overlap in "literal" + std::string that is not there (its bug 105329).
target_compile_options(tacho_analysis PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
