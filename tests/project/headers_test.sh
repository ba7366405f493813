#!/usr/bin/env bash
# headers_test.sh COMPILER CHECK [PREFIX]
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
use_compiler "$1"
prefix=${3:-}

cases=$here/cases
strict=(-I "$root" -I "$root/include" -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wundef -Wcast-qual
  -Wdouble-promotion -Wvla -Werror)
strict_cpp=(-Wold-style-cast -Wzero-as-null-pointer-constant -Wextra-semi)
if [[ $CC == gcc ]]; then
  strict+=(-Wduplicated-branches -Wlogical-op -Wtrampolines)
  strict_cpp+=(-Wuseless-cast -Weffc++)
else
  strict+=(-Wunreachable-code -Wcomma)
fi
as_c() { "$CC" -std=c11 "${strict[@]}" "$@"; }
as_cpp() { "$CXX" -std=c++17 "${strict[@]}" "${strict_cpp[@]}" "$@"; }

# record COMMAND...: builds a program against the Tacho in $prefix, runs it, and leaves its events in out.jsonl.
record() {
  use_prefix "$prefix"
  # shellcheck disable=SC2046 # the flags are separate words
  "$@" $(pkg-config --libs tacho) -Wl,-rpath,"$libdir" -o program
  rm -f out.tacho
  TACHO_TRACE=out.tacho ./program
  "$TACHO" dump out.tacho >out.jsonl
}

# expect_names TYPES NAMES: the names of the events whose type matches, in order.
expect_names() {
  local names
  names=$(grep -E "\"type\":\"($1)\"" out.jsonl | sed -E 's/.*"name":"([^"]*)".*/\1/' | paste -sd '|')
  [[ $names == "$2" ]] || fail "the events are $names"
}

# in_both STATEMENT CHECK [FLAG]...: calls CHECK with a C and a C++ command that compile the statement.
in_both() {
  local body="void f(const char* name); void f(const char* name) { (void)name; $1; }" check=$2
  shift 2
  printf '#include <tacho/tacho.h>\n%s\n' "$body" >snippet.c
  printf '#include <tacho/tacho.hpp>\n%s\n' "$body" >snippet.cpp
  $check as_c -fsyntax-only snippet.c "$@"
  $check as_cpp -fsyntax-only snippet.cpp "$@"
}
compiles() { "$@"; }
is_refused() {
  if "$@" 2>errors; then fail "this compiles: $(cat snippet.c)"; fi
  grep -q "$reason" errors || fail "the error does not say '$reason': $(cat errors)"
}

case $2 in
  warnings)
    for switch in -UTACHO_DISABLE -DTACHO_DISABLE; do
      as_c $switch -O2 -c "$here/consumer/main.c"
      as_cpp $switch -O2 -c "$here/consumer/main.cpp"
      as_cpp $switch -std=c++20 -fno-exceptions -fno-rtti -c "$here/consumer/main.cpp"
      as_cpp $switch -fno-exceptions -fsyntax-only "$cases/gpu.cpp"
      as_c $switch -fsyntax-only "$root/tests/gpu/simulated_c.c"
    done
    ;;
  disabled)
    as_c -DTACHO_DISABLE "$here/consumer/main.c" -o from_c
    as_cpp -DTACHO_DISABLE "$here/consumer/main.cpp" -o from_cpp
    for program in ./from_c ./from_cpp; do
      [[ $(TACHO_TRACE=out.tacho $program) == "0 evaluated" ]] || fail "$program evaluates arguments"
      [[ ! -e out.tacho ]] || fail "$program records"
      [[ $(nm $program) != *tacho_* ]] || fail "$program has symbols of Tacho's"
    done
    ;;
  long_names)
    in_both 'TACHO_BEGIN("a"); TACHO_COUNTER("b", 1); TACHO_END()' compiles -DTACHO_NO_SHORT_MACROS
    as_c -dM -E snippet.c >all
    grep -q '^#define TRACE_BEGIN' all || fail "the short names are missing by default"
    { as_c -dM -E snippet.c -DTACHO_NO_SHORT_MACROS; as_cpp -dM -E snippet.cpp -DTACHO_NO_SHORT_MACROS; } >long
    if grep '^#define TRACE_' long; then fail "short names are left"; fi
    ;;
  bare_pointer)
    in_both 'TRACE_INSTANT(tacho_dynamic(name))' compiles
    reason='dynamic()'
    for statement in 'TRACE_BEGIN(name)' 'TRACE_INSTANT(name, "key", 1)' 'TRACE_COUNTER(name, 1)'; do
      in_both "$statement" is_refused
    done
    ;;
  counter_values)
    for value in 1 2.5 1UL '&name'; do in_both "TRACE_COUNTER(\"n\", $value)" compiles; done
    wide='__extension__ unsigned __int128 wide = 1; const tacho_id128 id = {1, 2}; (void)wide; (void)id'
    in_both "$wide; TRACE_INSTANT(\"n\", \"id\", id, \"wide\", wide); TRACE_COUNTER(\"n\", wide)" compiles
    reason='a counter.* a number'
    for value in name '"text"' 'tacho_dynamic(name)' id; do
      in_both "$wide; TRACE_COUNTER(\"n\", $value)" is_refused
    done
    ;;
  inline)
    flags=(-Wdeclaration-after-statement "$cases/inline.c")
    as_c -DTACHO_DISABLE -O2 -c "${flags[@]}"
    as_c -O2 -c "${flags[@]}"
    record as_c "${flags[@]}"
    expect_names end 'begin|twice|request|scope|twice|scope|twice|main'
    ;;
  constexpr)
    as_cpp -DTACHO_DISABLE -fsyntax-only "$cases/constexpr.cpp"
    as_cpp -std=c++20 -DTACHO_DETAIL_STANDARD -fsyntax-only "$cases/constexpr.cpp"
    for standard in c++17 c++20; do
      record as_cpp -std=$standard "$cases/constexpr.cpp"
      expect_names end 'Box<int>::Box|get|begin|twice|request|scope|twice|scope|twice'
    done
    ;;
  variable_line)
    # MSVC's /ZI makes __LINE__ a variable, which becomes a number again when it is pasted.
    cat >line.h <<END
extern long line;
#define lineU 1U
#undef __LINE__
#define __LINE__ line
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#ifdef __cplusplus
#include <type_traits>
#endif
#define _MSC_VER 1940
#define _NATIVE_WCHAR_T_DEFINED 1
#define __FUNCSIG__ ""
END
    in_both 'TRACE_BEGIN("a"); TRACE_END()' compiles -DTACHO_DETAIL_STANDARD -w -include line.h
    ;;
  names)
    record as_cpp "$cases/names.cpp" "$cases/other_names.cpp"
    expected='game::Physics::update|Audio::update|Pool<float>::add<unsigned long>|load<game::Physics>|load<Audio>'
    expect_names end "$expected|draw|draw(const char*)|init|init (other_names.cpp)|main::lambda_at_100|main::lambda_at_101"
    ;;
  integers)
    for language in c c++; do
      if [[ $language == c ]]; then record as_c "$cases/integers.c"; else record as_cpp -x c++ "$cases/integers.c"; fi
      grep -E '"type":"(instant|counter)"' out.jsonl | sed -E 's/.*"name":"([a-z]*)".*"value":([^,}]*).*/\1=\2/' | sort -u >values
      diff - values <<END || fail "$language records other values"
five=5
growing="0x00000010000000000000000000000000"
growing=1
huge=1.2676506002282294e+30
minus=-5
most=18446744073709551615
true=true
END
    done
    ;;
  jumps)
    for level in -O0 -O2; do
      record as_c $level "$cases/jumps.c"
      rounds='out|step|step|last|round|out|last|round'
      expect_names 'end|end_lost|instant' "$rounds|$rounds|outer"
    done
    ;;
  nvcc)
    need nvcc
    nvcc -std=c++17 -Werror all-warnings -I "$root" -I "$root/include" -c "$cases/template.cu"
    ;;
  *) fail "there is no check named $2" ;;
esac
