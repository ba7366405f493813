tacho_sources(sources .)
tacho_add_tests(tacho_analysis_tests ${sources})
target_link_libraries(tacho_analysis_tests PRIVATE tacho_analysis)
