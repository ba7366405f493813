#!/usr/bin/env bash
# Runs ./run as an ordinary user, with stand-ins for the package tools that say that nothing is installed.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"

as_user=()
if ((EUID == 0)); then
  as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
  "${as_user[@]}" true || skip "cannot become another user"
  as_user[0]=$(command -v setpriv)
fi
mkdir bin scripts
cp "$root/run" .
cp "$root/scripts/install-packages" scripts
for program in bash dirname realpath; do ln -s "$(command -v $program)" bin; done
stand_in() { printf '#!/bin/sh\n%s\n' "$2" >"bin/$1" && chmod a+rx "bin/$1"; }
stand_in dpkg-query 'exit 1'
chmod -R a+rX .

# expect_refusal ACTION TEXT
expect_refusal() {
  if PATH=$scratch/bin "${as_user[@]}" ./run "$1" >said 2>&1; then fail "./run $1 went on without its packages"; fi
  grep -q "sudo apt-get install .*libzstd-dev" said || fail "./run $1 does not say what needs sudo: $(cat said)"
  grep -q "$2" said || fail "./run $1 does not say '$2': $(cat said)"
  if grep "not found" said; then fail "./run $1 went on without its packages"; fi
}
expect_refusal demo "no sudo here"
expect_refusal test "no sudo here"
stand_in sudo 'echo "refused: $*"; exit 1'
expect_refusal demo "refused: .*apt-get"
expect_refusal test "catch2"
