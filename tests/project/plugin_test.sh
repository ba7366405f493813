#!/usr/bin/env bash
# plugin_test.sh COMPILER PREFIX
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
use_compiler "$1"
need pkg-config
use_prefix "$2"

read -ra flags <<<"$(pkg-config --cflags --libs tacho)"
"$CC" "$here/plugin_host.c" -ldl -o host
for level in -O0 -O2; do
  "$CXX" -std=c++17 $level -shared -fPIC "$here/plugin.cpp" "${flags[@]}" -o plugin.so
  LD_LIBRARY_PATH=$libdir expect_scopes step 3 ./host ./plugin.so
done
