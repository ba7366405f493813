add_library(tacho_platform OBJECT clock_linux.cpp cpu_set_linux.cpp file_linux.cpp mapping_linux.cpp quantity.cpp
  roomy_stack_linux.cpp sync_linux.cpp)
tacho_library_part(tacho_platform)
