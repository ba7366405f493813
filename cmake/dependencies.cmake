# What the library itself needs. The command, tests and benchmarks find their own.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/zstd.cmake)
if(CMAKE_CROSSCOMPILING AND TACHO_ZSTD_LIBRARY)
  cmake_path(GET TACHO_ZSTD_LIBRARY PARENT_PATH folder)
  find_path(TACHO_ZSTD_INCLUDE_DIR zstd.h PATHS ${folder}/../include NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
endif()
find_path(TACHO_ZSTD_INCLUDE_DIR zstd.h)

# A library that is only headers serves any target, so a cross build may take it from the machine that builds.
set(suffixes concurrentqueue/moodycamel concurrentqueue moodycamel)
find_path(TACHO_CONCURRENTQUEUE_INCLUDE_DIR concurrentqueue.h PATH_SUFFIXES ${suffixes})
find_path(TACHO_CONCURRENTQUEUE_INCLUDE_DIR concurrentqueue.h PATH_SUFFIXES ${suffixes}
  PATHS /usr/local/include /usr/include NO_CMAKE_FIND_ROOT_PATH)

set(missing_libraries "")
if(NOT TACHO_ZSTD_INCLUDE_DIR OR NOT TARGET tacho::zstd)
  list(APPEND missing_libraries zstd)
endif()
if(NOT TACHO_CONCURRENTQUEUE_INCLUDE_DIR)
  list(APPEND missing_libraries ConcurrentQueue)
endif()
if(missing_libraries)
  list(JOIN missing_libraries " and " missing_libraries)
  # The leading space keeps CMake from wrapping the line.
  message(FATAL_ERROR " Tacho needs ${missing_libraries}: run `apt-get install libzstd-dev libconcurrentqueue-dev` or "
    "`vcpkg install zstd concurrentqueue`, or add the folder of your own copy to CMAKE_PREFIX_PATH.")
endif()
