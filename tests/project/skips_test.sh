#!/usr/bin/env bash
# A test that skips after it has failed must count as failed, in each language: skips_test.sh CATCH2_PROGRAM
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"

ends_with() {
  local status=0
  "${@:2}" >output 2>&1 || status=$?
  [[ $status == "$1" ]] || fail "${*:2} ended with $status, not $1: $(cat output)"
}

ends_with 0 "$1" passes
ends_with 4 "$1" skips
ends_with 4 "$1" "skips for each value"
ends_with 1 "$1" "fails and then skips"
ends_with 1 "$1" "fails for one value and skips for another"
ends_with 1 "$1" "fails four times"
ends_with 1 "$1" "fails four times,skips"

shell() { bash -c "source '$here/common.sh'; $1"; }
ends_with 77 shell 'skip reason'
ends_with 1 shell '(fail early) || true; skip reason'
ends_with 1 shell '(exit 77)'

python() { PYTHONPATH=$root python3 -B -c "from tests.support.script import skip"$'\n'"$1"; }
ends_with 77 python 'skip("reason")'
ends_with 1 python $'try: assert False\nfinally: skip("reason")'
