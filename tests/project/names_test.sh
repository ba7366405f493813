#!/usr/bin/env bash
# Gives scripts/check-names small repositories.
# shellcheck source=tests/project/common.sh
source "$(dirname "$0")/common.sh"
need git
git init --quiet
mkdir sdk tools tests

echo 'namespace tacho { class Thing {}; }' | tee sdk/a_linux.cpp sdk/a_windows.cpp >tests/a.cpp
cat >tools/b.cpp <<'END'
class Thing;  // struct Thing {
const char* text = "class Thing {";
struct Outer { char brace = '}'; int big = 1'000; struct Thing {}; };
struct Outer::Thing {};
template <> struct Thing<int> {};
template <class Thing> void function() { struct Thing {}; }
END
"$root/scripts/check-names" . || fail "a name that is not shared is refused"

for definition in 'struct Thing {};' 'namespace tacho::etw { namespace { class Thing final : public Base<int> {}; } }' \
  'enum class Thing : int { a };' 'template <class T> struct alignas(8) Thing {};' 'extern "C" { enum Thing { a }; }'; do
  echo "$definition" >tools/c.cpp
  if said=$("$root/scripts/check-names" . 2>&1); then fail "accepted: $definition"; fi
  [[ $said == "Thing is defined in "*tools/c.cpp:1* ]] || fail "$said"
done
