#!/usr/bin/env bash
# Configures Tacho where no library can be found, and expects one line that says how to get them.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"

if cmake -S "$root" -B build -DTACHO_ZSTD_INCLUDE_DIR= -DTACHO_CONCURRENTQUEUE_INCLUDE_DIR= >/dev/null 2>errors; then
  fail "it configured without its libraries"
fi
[[ $(grep -c "CMake Error" errors) == 1 ]] || fail "$(cat errors)"
grep -q "needs zstd and ConcurrentQueue: .*libzstd-dev libconcurrentqueue-dev.*vcpkg.*CMAKE_PREFIX_PATH" errors || fail "$(cat errors)"
