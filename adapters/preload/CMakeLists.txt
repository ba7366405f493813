# The library that `tacho record` preloads. It holds a copy of Tacho, and the Vulkan layer.

tacho_sources(sources .)
add_library(tacho_preload MODULE ${sources})
tacho_library_part(tacho_preload)
# The command finds it at this path from its own folder, in the build tree and when installed.
set_target_properties(tacho_preload PROPERTIES
  OUTPUT_NAME tacho-preload LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tacho INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(tacho_preload PRIVATE ${PROJECT_SOURCE_DIR}/include)
# Cancellation unwinds through the wrappers, which so need unwind tables and must have no cleanups. A constructor with a
# reserved priority runs before the recording library's.
target_compile_options(tacho_preload PRIVATE -fno-exceptions -fasynchronous-unwind-tables -fno-lto -U_FORTIFY_SOURCE
  $<$<CXX_COMPILER_ID:GNU>:-Wno-prio-ctor-dtor>)

# Its trace points stand for the program's code, so their own places in the source would only mislead.
target_compile_options(tacho_preload PRIVATE -Wno-builtin-macro-redefined "-D__FILE__=\"\"")

# It brings no shared library into the program, which may ship another version of its own.
find_library(TACHO_ZSTD_ARCHIVE libzstd.a)
if(TACHO_ZSTD_ARCHIVE)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared LINKER:--exclude-libs,ALL LINKER:-z,text)
  set(CMAKE_REQUIRED_LIBRARIES ${TACHO_ZSTD_ARCHIVE})
  check_c_source_compiles("int ZSTD_compress2(void); int main(void) { return ZSTD_compress2(); }" TACHO_ZSTD_IS_PIC)
endif()
if(TACHO_ZSTD_IS_PIC)
  set(zstd ${TACHO_ZSTD_ARCHIVE})
else()
  set(zstd tacho::zstd)
endif()
target_link_libraries(tacho_preload PRIVATE $<TARGET_OBJECTS:tacho> $<TARGET_OBJECTS:tacho_collectors>
  $<TARGET_OBJECTS:tacho_formats> $<TARGET_OBJECTS:tacho_platform> ${zstd} Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(tacho_preload tacho)
target_link_options(tacho_preload PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--exclude-libs,ALL
  LINKER:-Bsymbolic-functions LINKER:-z,now LINKER:-z,nodelete LINKER:--wrap=secure_getenv)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(condition_version GLIBC_2.17)
else()
  set(condition_version GLIBC_2.3.2)
endif()
configure_file(exports.map.in exports.map @ONLY)
target_link_options(tacho_preload PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_property(TARGET tacho_preload APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)

if(TACHO_INSTALL)
  install(TARGETS tacho_preload LIBRARY DESTINATION lib/tacho)
endif()
