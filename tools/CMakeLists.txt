# Of a function that several objects define, the linker keeps the first copy, so the best optimised code comes first.
add_executable(tacho_command)
tacho_add_folders(tacho_command export output)
tacho_add_folders(tacho_command COLD text web)
tacho_add_folders(tacho_command COLD . commands config help system)
target_sources(tacho_command PRIVATE main.cpp)
tacho_target(tacho_command)
set_target_properties(tacho_command PROPERTIES OUTPUT_NAME tacho RUNTIME_OUTPUT_DIRECTORY ${tacho_BINARY_DIR}/bin)
target_link_libraries(tacho_command PRIVATE tacho_analysis)
include(${tacho_SOURCE_DIR}/cmake/command_libraries.cmake)
include(${tacho_SOURCE_DIR}/cmake/web.cmake)

# The option parser runs once, and optimising it would take longer than any other file.
if(NOT MSVC)
  set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")
endif()
