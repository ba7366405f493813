#!/usr/bin/env bash
# installed_test.sh PREFIX: builds a project for Tracy with find_package, FetchContent and pkg-config.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/../project/common.sh"
need pkg-config
use_prefix "$1"
project=$root/tests/tracy/consumer
package=$1/share/tacho/tracy

if cmake -S "$project" -B found -DLANGUAGE=CXX -DWAY=find -DCMAKE_PREFIX_PATH="$1" &>log; then
  if grep -F "Tracy_DIR:PATH=$1" found/CMakeCache.txt; then fail "the stand-in shadows Tracy"; fi
fi
if find "$1" -iname '*tracy*' | grep -vE "/tacho/tracy(/|$)|tacho-tracy[^/]*$"; then fail "these could shadow Tracy's files"; fi

cmake found -DTracy_DIR="$package"
cmake --build found
check_consumer found/consumer

cmake -S "$project" -B fetched -DLANGUAGE=C -DWAY=fetch -DFETCHCONTENT_SOURCE_DIR_TRACY="$package"
cmake --build fetched
check_consumer fetched/consumer
cmake fetched -DTRACY_ENABLE=OFF
cmake --build fetched
TACHO_TRACE=disabled.tacho fetched/consumer
[[ ! -e disabled.tacho ]] || fail "TRACY_ENABLE=OFF still records"

read -ra flags <<<"$(pkg-config --cflags --libs tacho-tracy)"
cc "$project/main.c" "${flags[@]}" -o plain
LD_LIBRARY_PATH=$libdir check_consumer ./plain

# As a binding does that loads the client by its name.
expect_scopes step 1 env LD_LIBRARY_PATH="$libdir/tacho/tracy" /usr/bin/python3 -c '
from ctypes import CDLL, c_size_t, c_uint64
tracy = CDLL("libTracyClient.so")
locate, begin = tracy.___tracy_alloc_srcloc, tracy.___tracy_emit_zone_begin_alloc
locate.restype = begin.restype = c_uint64
location = locate(1, b"a.py", c_size_t(4), b"step", c_size_t(4), 0)
tracy.___tracy_emit_zone_end(c_uint64(begin(c_uint64(location), 1)))'
