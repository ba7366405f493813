# What the library itself needs. The command, tests and benchmarks find their own.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

find_path(TACHO_ZSTD_INCLUDE_DIR zstd.h)
include(${CMAKE_CURRENT_LIST_DIR}/zstd.cmake)
if(NOT TACHO_ZSTD_INCLUDE_DIR OR NOT TARGET tacho::zstd)
  message(FATAL_ERROR "Tacho needs zstd (Debian and Ubuntu: libzstd-dev)")
endif()

find_path(TACHO_CONCURRENTQUEUE_INCLUDE_DIR concurrentqueue.h
  PATH_SUFFIXES concurrentqueue/moodycamel concurrentqueue moodycamel)
if(NOT TACHO_CONCURRENTQUEUE_INCLUDE_DIR)
  message(FATAL_ERROR "Tacho needs moodycamel ConcurrentQueue (Debian and Ubuntu: libconcurrentqueue-dev)")
endif()
