#!/usr/bin/env bash
# install_test.sh BUILD_DIR PREFIX
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"

install_moved "$1" "$2"
for file in tacho.h tacho.hpp analysis.h tacho.pc tacho-analysis.pc tacho-config.cmake tacho-config-version.cmake 'libtacho.*'; do
  [[ -n $(find "$2" -name "$file") ]] || fail "$file is not installed"
done
for file in man/man1/tacho.1 bash-completion/completions/tacho zsh/site-functions/_tacho fish/vendor_completions.d/tacho.fish; do
  [[ -s $2/share/$file ]] || fail "$file is not installed"
done
"$2/bin/tacho" dump "$root/tests/golden/fields.tacho" | cmp - "$root/tests/golden/fields.jsonl"
PYTHONPATH=$2/share/tacho/python /usr/bin/python3 -c 'import sys, tacho; tacho.open(sys.argv[1]).scopes.select("name")' \
  "$root/tests/golden/fields.tacho"
use_prefix "$2"
read -ra flags <<<"$(pkg-config --cflags --libs tacho-analysis)"
cc "$root/tests/fleet/table_reader.c" "${flags[@]}" -o table_reader
LD_LIBRARY_PATH=$libdir ./table_reader "$root/tests/golden/fields.tacho" | grep -qx 'recordings 1'
if grep -rIF -e "$scratch" -e "$1/" -e "$root/" "$2"; then fail "an installed file has an absolute path"; fi
