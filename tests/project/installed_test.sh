#!/usr/bin/env bash
# installed_test.sh COMPILER PREFIX: builds C and C++ programs with find_package and with pkg-config.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
use_compiler "$1"
need pkg-config
use_prefix "$2"

for language in C CXX; do
  cmake -S "$here/consumer" -B $language -DLANGUAGE=$language -DCMAKE_PREFIX_PATH="$2"
  cmake --build $language
  check_consumer $language/consumer
done

read -ra flags <<<"$(pkg-config --cflags --libs tacho)"
"$CC" "$here/consumer/main.c" "${flags[@]}" -o from_c
"$CXX" -std=c++17 "$here/consumer/main.cpp" "${flags[@]}" -o from_cpp
LD_LIBRARY_PATH=$libdir check_consumer ./from_c
LD_LIBRARY_PATH=$libdir check_consumer ./from_cpp

if [[ -f $libdir/libtacho.a ]]; then
  "$CC" -static "$here/consumer/main.c" "${flags[@]}" -Wl,--fatal-warnings -o all_static
  check_consumer ./all_static
  cmake C -DCMAKE_EXE_LINKER_FLAGS=-static
  cmake --build C
  check_consumer C/consumer
else
  loads_tacho from_c || fail "the program does not load the shared library"
  nm --dynamic --defined-only --format=just-symbols "$libdir/libtacho.so" >exported
  grep -qx tacho_start exported || fail "tacho_start is not exported"
  if grep -vxE 'tacho_.*|sigaction|signal|__sysv_signal|sigaltstack|mlockall' exported; then
    fail "the library exports more than its C interface and its wrappers"
  fi
fi
