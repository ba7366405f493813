#!/usr/bin/env bash
# Gives scripts/check-includes a small repository.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
need git

git init --quiet
mkdir sdk platform
touch sdk/a.hpp platform/b.hpp
echo '#include "platform/b.hpp"' >sdk/a.cpp
"$root/scripts/check-includes" . || fail "a good include is refused"

for header in '"sdk/a.hpp"' '<sdk/a.hpp>' '<tacho/tacho.h>' '"b.hpp"' '"platform/../sdk/a.hpp"'; do
  echo "#include $header" >platform/b.cpp
  if "$root/scripts/check-includes" .; then fail "platform may include $header"; fi
done
