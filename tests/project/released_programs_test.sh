#!/usr/bin/env bash
# released_programs_test.sh PREFIX: the examples of release 0.1.0 record with the installed library, whether they were
# compiled with that release's headers or with the present ones.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
need git pkg-config
release=3cef009
git -C "$root" cat-file -e "$release" 2>/dev/null || skip "this copy of Tacho lacks its git history"
git -C "$root" archive "$release" include examples tests/golden/recorder.cpp | tar -x
use_prefix "$1"
export LD_LIBRARY_PATH=$libdir
read -ra libraries <<<"$(pkg-config --libs tacho)"

# A golden trace has the events that the release recorded for the same source.
events_of() {
  "$TACHO" dump "$1" | /usr/bin/python3 -c '
import json, sys
for event in map(json.loads, sys.stdin):
    if not event["type"].startswith("thread_"):
        print([event.get(key) for key in ("type", "cat", "id", "value", "args")], str(event.get("name")).split("::")[-1])'
}

for headers in "$scratch/include" "$1/include"; do
  g++ -std=c++20 -I"$headers" tests/golden/recorder.cpp "${libraries[@]}" -o recorder
  for case in fields sites links; do
    rm -f out.tacho
    TACHO_TRACE=out.tacho TACHO_COLLECT=none TACHO_CATEGORIES=-verbose ./recorder "$case"
    diff <(events_of "$root/tests/golden/$case.tacho") <(events_of out.tacho) || fail "$case, with $headers"
  done
  gcc -std=gnu11 -I"$headers" examples/word_count.c "${libraries[@]}" -o word_count
  expect_scopes file 1 ./word_count examples/word_count.c
done
