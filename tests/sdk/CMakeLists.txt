tacho_sources(sources .)
tacho_add_tests(tacho_sdk_tests ${sources} ${PROJECT_SOURCE_DIR}/sdk/buffer/timeline.cpp
  ${PROJECT_SOURCE_DIR}/sdk/buffer/signature.cpp)
target_include_directories(tacho_sdk_tests PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tacho_sdk_tests PRIVATE
  TACHO_PROGRAMS="$<TARGET_FILE_DIR:plugin_host>" TACHO_BUILD_TYPE="$<CONFIG>"
  TACHO_SHARED=$<BOOL:${BUILD_SHARED_LIBS}>)
