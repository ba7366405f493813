#!/usr/bin/env bash
# headers_test.sh [LUA_INCLUDE_DIR]: compiles this folder's programs in the oldest languages that Tracy supports.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/../project/common.sh"
need gcc g++ clang clang++
programs=$root/tests/tracy
flags=(-Wall -Wextra -Wshadow -Wpedantic -Werror -I"$root/include" -I"$root/adapters/tracy/public")

for compiler in gcc clang; do "$compiler" -std=c99 "${flags[@]}" -DTRACY_ENABLE -fsyntax-only "$programs/macros.c"; done
for compiler in g++ clang++; do
  "$compiler" -std=c++11 "${flags[@]}" -DTRACY_ENABLE -fsyntax-only "$programs/macros.cpp"
done

# Without TRACY_ENABLE, a program needs no library.
gcc -std=c99 "${flags[@]}" "$programs/macros.c" -pthread -o disabled
./disabled
g++ -std=c++11 "${flags[@]}" "$programs/macros.cpp" -pthread -o disabled
./disabled marks
if [[ ${1:-} == */lua5.* ]]; then
  g++ -std=c++11 "${flags[@]}" -isystem "$1" "$programs/lua.cpp" -l"$(basename "$1")" -o disabled
  ./disabled
fi

if g++ -E -include GL/gl.h -include EGL/egl.h -include vulkan/vulkan.h -xc++ /dev/null &>/dev/null; then
  for switch in -DTRACY_ENABLE -UTRACY_ENABLE; do
    for language in "g++ -std=c++11" "clang++ -std=c++20 -DTRACY_VK_USE_SYMBOL_TABLE"; do
      $language "${flags[@]}" $switch -fsyntax-only "$programs/gpu_macros.cpp"
    done
  done
fi
