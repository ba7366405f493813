tacho_sources(sources .)
tacho_add_tests(tacho_collectors_tests ${sources})
add_subdirectory(etw)

# The unwinder's subjects are compiled as users' code is, and so without Tacho's sanitizers.
foreach(variant with without)
  add_library(tacho_shapes_${variant} OBJECT unwound/shapes.cpp)
  target_compile_features(tacho_shapes_${variant} PRIVATE cxx_std_20)
  target_include_directories(tacho_shapes_${variant} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(tacho_shapes_${variant} PRIVATE SHAPES=shapes_${variant}_frame_pointers)
  target_link_libraries(tacho_collectors_tests PRIVATE tacho_shapes_${variant})
endforeach()
target_compile_options(tacho_shapes_with PRIVATE -O2 -fno-omit-frame-pointer -fstack-clash-protection)
target_compile_options(tacho_shapes_without PRIVATE -O2 -fomit-frame-pointer)
