# The Python package, laid out in the build folder as it is when installed: its modules, and the library that they load.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tacho)
file(GLOB modules CONFIGURE_DEPENDS tacho/*.py tacho/py.typed)
add_custom_command(OUTPUT ${package}/libtacho-analysis.so
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package}
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${package}
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tacho_tables> ${package}/libtacho-analysis.so
  DEPENDS tacho_tables ${modules} VERBATIM)
add_custom_target(tacho_python ALL DEPENDS ${package}/libtacho-analysis.so)

if(TACHO_INSTALL)
  install(FILES ${modules} ${package}/libtacho-analysis.so DESTINATION ${CMAKE_INSTALL_DATADIR}/tacho/python/tacho)
endif()
