#!/usr/bin/env bash
# subproject_test.sh COMPILER PREFIX: builds Tacho inside other projects, and leaves a shared library in PREFIX.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
use_compiler "$1"
need git

# The working tree, committed or not. Without the other folders, nothing of theirs can be built.
mkdir repository
cp -r "$root"/{CMakeLists.txt,LICENSE,cmake,include,platform,formats,collectors,sdk} repository
git() { command git -C repository -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false "$@"; }
git init --quiet --initial-branch main
git add .
git commit --quiet --message Snapshot

# The variants share one folder, so that the library is compiled once.
build() {
  cmake -S "$here/consumer" -B build -DREPOSITORY="file://$scratch/repository" "$@"
  cmake --build build
  check_consumer build/consumer
}

# A debug build compiles fastest.
build -DLANGUAGE=CXX -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 -DTACHO_WERROR=ON
if loads_tacho build/consumer; then fail "the library is shared by default"; fi
if grep -E '^(Catch2|CLI11|fmt|nlohmann_json|benchmark)_DIR|^CMAKE_INSTALL_LIBDIR' build/CMakeCache.txt; then
  fail "the subproject looked for more than it needs"
fi
cmake --install build --prefix parent
[[ $(find parent -type f) == parent/bin/consumer ]] || fail "the parent installs $(find parent -type f)"

build -DLANGUAGE=C
build -DLANGUAGE=CXX -DBUILD_SHARED_LIBS=ON -DTACHO_INSTALL=ON
loads_tacho build/consumer || fail "BUILD_SHARED_LIBS gave no shared library"
install_moved build "$2"

# The parent's CMakeLists.txt checks that it still has no build type.
cmake -S "$here/consumer" -B untyped -DREPOSITORY="file://$scratch/repository" -DLANGUAGE=CXX
