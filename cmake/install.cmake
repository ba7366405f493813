# The installed tree names no absolute path of its own, so it can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS tacho EXPORT tacho)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tacho TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
if(TACHO_BUILD_TOOLS)
  install(TARGETS tacho_command)
endif()

# The command itself prints its man page and its completion scripts, so it has to run on this machine.
if(TACHO_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING AND NOT WIN32)
  set(printed ${PROJECT_BINARY_DIR}/package)
  add_custom_command(OUTPUT ${printed}/tacho.1 ${printed}/tacho.bash ${printed}/_tacho ${printed}/tacho.fish
    COMMAND tacho_command man -o ${printed}/tacho.1
    COMMAND tacho_command completion bash -o ${printed}/tacho.bash
    COMMAND tacho_command completion zsh -o ${printed}/_tacho
    COMMAND tacho_command completion fish -o ${printed}/tacho.fish
    DEPENDS tacho_command VERBATIM)
  add_custom_target(tacho_help_files ALL DEPENDS ${printed}/tacho.1)
  install(FILES ${printed}/tacho.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${printed}/tacho.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tacho)
  install(FILES ${printed}/tacho.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  # Under /usr, Debian's zsh looks only in the second of these.
  install(FILES ${printed}/_tacho DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install(FILES ${printed}/_tacho DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()

if(TARGET tacho_tables)
  install(TARGETS tacho_tables EXPORT tacho)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tacho)
get_target_property(library_type tacho TYPE)
configure_file(${CMAKE_CURRENT_LIST_DIR}/tacho-config.cmake.in package/tacho-config.cmake @ONLY)
write_basic_package_version_file(package/tacho-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT tacho NAMESPACE tacho:: FILE tacho-targets.cmake DESTINATION ${package_dir})
install(FILES
  ${PROJECT_BINARY_DIR}/package/tacho-config.cmake ${PROJECT_BINARY_DIR}/package/tacho-config-version.cmake
  ${CMAKE_CURRENT_LIST_DIR}/zstd.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_prefix "${pc_prefix}")
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
# Where only the archive is installed, plain `pkg-config --libs` has to name all that it needs.
if(NOT BUILD_SHARED_LIBS)
  get_target_property(pc_libs tacho::zstd INTERFACE_LINK_LIBRARIES)
  list(APPEND pc_libs ${tacho_cxx_runtime} ${CMAKE_DL_LIBS} -pthread)
  list(TRANSFORM pc_libs PREPEND -l REGEX "^[^-/][^:]*$")
  list(JOIN pc_libs " " pc_libs)
elseif(WIN32)
  set(pc_cflags " -DTACHO_DLL")
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/tacho.pc.in package/tacho.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/tacho.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(TARGET tacho_tables)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/tacho-analysis.pc.in package/tacho-analysis.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/tacho-analysis.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
