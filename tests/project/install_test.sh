#!/usr/bin/env bash
# install_test.sh BUILD_DIR PREFIX
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"

install_moved "$1" "$2"
for file in tacho.h tacho.hpp tacho.pc tacho-config.cmake tacho-config-version.cmake 'libtacho.*'; do
  [[ -n $(find "$2" -name "$file") ]] || fail "$file is not installed"
done
"$2/bin/tacho" dump "$root/tests/golden/fields.tacho" | cmp - "$root/tests/golden/fields.jsonl"
if grep -rIF -e "$scratch" -e "$1/" -e "$root/" "$2"; then fail "an installed file has an absolute path"; fi
