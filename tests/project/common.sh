# shellcheck shell=bash disable=SC2034
# What the tests of this folder share.
set -euo pipefail

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
root=$(realpath "$here/../..")
scratch=$(mktemp -d)
cd "$scratch"

# The exit status 77 means a skip only if skip() gave it, and if nothing has failed before, even in a subshell.
finish() {
  local status=$?
  if [[ -e $verdicts/failed || ( $status == 77 && ! -e $verdicts/skipped ) ]]; then status=1; fi
  rm -rf "$scratch" "$verdicts"
  exit "$status"
}
verdicts=$(mktemp -d)
trap finish EXIT

fail() {
  echo "FAILED: $*" >&2
  touch "$verdicts/failed"
  exit 1
}

skip() {
  echo "skipped: $*"
  touch "$verdicts/skipped"
  exit 77
}

need() {
  for program in "$@"; do
    command -v "$program" >/dev/null || skip "$program is missing"
  done
}

# Sets CC and CXX from g++ or clang++.
use_compiler() {
  export CXX=$1 CC=gcc
  if [[ $1 == clang++ ]]; then CC=clang; fi
  need "$CC" "$CXX"
}

# Runs a command traced, and expects the report to have so many finished scopes of a name.
expect_scopes() {
  local name=$1 count=$2
  shift 2
  rm -f out.tacho
  TACHO_TRACE=out.tacho "$@" || fail "$* ended with $?"
  "$TACHO" dump out.tacho >out.jsonl
  [[ $(grep '"type":"end"' out.jsonl | grep -c "\"name\":\"$name\"") == "$count" ]] || fail "$*: $(cat out.jsonl)"
}

check_consumer() { expect_scopes step 3 "$1"; }

loads_tacho() { [[ $(readelf --dynamic "$1") == *libtacho.so* ]]; }

# Installs a build in one place and moves it to another.
install_moved() {
  cmake --install "$1" --prefix "$scratch/first"
  rm -rf "$2"
  mkdir -p "$(dirname "$2")"
  mv "$scratch/first" "$2"
}

# Sets `libdir`, and points pkg-config there.
use_prefix() {
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name tacho.pc)")
  export PKG_CONFIG_PATH
  libdir=$(dirname "$PKG_CONFIG_PATH")
}
