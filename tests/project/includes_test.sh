#!/usr/bin/env bash
# Gives scripts/check-includes small repositories.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
need git
git init --quiet

# check FILE=HEADER...: checks a repository in which each file includes its header.
check() {
  git clean --quiet -fd
  for pair in "$@"; do
    local file=${pair%=*} header=${pair#*=}
    local path=${header:1:-1}
    path=${path/#tacho/include/tacho}
    mkdir -p "$(dirname "$file")" "$(dirname "$path")"
    touch "$path"
    echo "#include $header" >>"$file"
  done
  "$root/scripts/check-includes" . 2>&1
}

# refuses TEXT FILE=HEADER...
refuses() {
  local said
  if said=$(check "${@:2}"); then fail "accepted: ${*:2}"; fi
  [[ $said == *"$1"* ]] || fail "'$1' is not in: $said"
}

check 'sdk/a.cpp="sdk/a.hpp"' 'sdk/a_linux.cpp="sdk/a.hpp"' 'sdk/a.hpp="sdk/low/b.hpp"' 'sdk/low/b.hpp="platform/c.hpp"' \
  'tools/d.cpp="analysis/e.hpp"' 'analysis/e.hpp="formats/read/f.hpp"' 'bench/g.cpp="analysis/e.hpp"' \
  'adapters/h.cpp=<tacho/tacho.h>' 'tests/i.hpp="tests/j.hpp"' 'tests/j.hpp="tests/i.hpp"' || fail "good includes are refused"

for header in '"sdk/a.hpp"' '<sdk/a.hpp>' '<tacho/tacho.h>' '"b.hpp"' '"platform/../platform/a.hpp"'; do
  refuses platform/b.cpp:1 "platform/b.cpp=$header"
done
refuses 'analysis/ may not use tools/' 'analysis/a.cpp="tools/b.hpp"'
refuses 'sdk/ may not use analysis/' 'sdk/a.cpp="analysis/b.hpp"'
refuses 'adapters/ may not use platform/' 'adapters/a.cpp="platform/b.hpp"'
refuses 'not part of the library' 'sdk/a.cpp="formats/read/b.hpp"'

refuses 'cycle of units: sdk/a -> sdk/b -> sdk/c -> sdk/a' \
  'sdk/a.cpp="sdk/b.hpp"' 'sdk/b_windows.cpp="sdk/c.hpp"' 'sdk/c.hpp="sdk/a.hpp"'
refuses 'cycle of folders: sdk/x/ -> sdk/y/ -> sdk/x/' 'sdk/x/a.cpp="sdk/y/b.hpp"' 'sdk/y/c.cpp="sdk/x/deeper/d.hpp"'
refuses 'cycle of folders: sdk/ -> sdk/x/ -> sdk/' 'sdk/a.cpp="sdk/x/b.hpp"' 'sdk/x/c.cpp="sdk/d.hpp"'
