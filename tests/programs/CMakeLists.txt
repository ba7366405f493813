file(GLOB scenarios CONFIGURE_DEPENDS *_scenarios.cpp *_scenarios.c)
add_executable(tacho_scenarios scenario.cpp ${scenarios})
tacho_target(tacho_scenarios)
target_link_libraries(tacho_scenarios PRIVATE tacho::tacho ${CMAKE_DL_LIBS})
