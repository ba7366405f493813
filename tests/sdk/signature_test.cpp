// The names that are made from compilers' signatures. Those of MSVC are written by hand.
#include "sdk/buffer/signature.hpp"

#include <memory>
#include <random>

#include "tests/support/catch.hpp"

namespace tacho::test {

TEST_CASE("GCC, Clang and MSVC's signatures of a function give one name") {
  const auto [name, signatures] = GENERATE(table<std::string, std::vector<std::string>>({
      {"load", {"load", "void load(const std::string&, std::size_t)", "void __cdecl load(void)"}},
      {"load",
       {"void {anonymous}::load()", "void (anonymous namespace)::load()",
        "void __cdecl `anonymous-namespace'::load(void)"}},
      {"game::Physics::update",
       {"virtual const std::vector<int>& game::Physics::update(float) const",
        "static std::map<int, int> game::Physics::update(void (*)(int))", "char *game::Physics::update(float) &&",
        "void (* game::Physics::update(int))(int)", "decltype (a + b) game::Physics::update()",
        "auto game::Physics::update() -> std::pair<int, int>",
        "class Vec *__ptr64 __cdecl game::Physics::update(float) const"}},
      {"Body::~Body", {"virtual Body::~Body()", "__cdecl Body::~Body(void)"}},
      {"Body::operator<",
       {"bool Body::operator<(const Body&) const", "bool __cdecl Body::operator <(const struct Body &) const"}},
      {"Body::operator()", {"void Body::operator()(int)", "void __cdecl Body::operator ()(int)"}},
      {"Body::operator bool", {"Body::operator bool() const", "__cdecl Body::operator bool(void) const"}},
      {"load<Physics>",
       {"void load() [with T = Physics]", "void load() [T = Physics]", "void __cdecl load<struct Physics>(void)",
        "std::string load(size_t) [with T = {anonymous}::Physics; std::string = std::__cxx11::basic_string<char>; "
        "size_t = long unsigned int]"}},
      {"Pool<float, 3>::add<unsigned long long>",
       {"void Pool<T, N>::add(U) [with U = long long unsigned int; T = float; int N = 3]",
        "void Pool<float, 3>::add(U) [T = float, N = 3, U = unsigned long long]",
        "void __cdecl Pool<float,3>::add<unsigned __int64>(unsigned __int64)"}},
      {"call<int, const char*>",
       {"void call(Ts ...) [with Ts = {int, const char*}]", "void call(Ts...) [Ts = <int, const char *>]",
        "void __cdecl call<int,const char*>(int,const char *)"}},
      {"Tuple<int, char>::get",
       {"void Tuple<Ts>::get() [with Ts = {int, char}]", "void Tuple<int, char>::get() [Ts = <int, char>]"}},
      {"each<lambda>",
       {"void each(F) [with F = main()::<lambda(int)>]", "void each(F) [F = (lambda at /src/a.cpp:3:9)]"}},
      {"main::lambda_at_27",
       {"main(int, char**)::<lambda()>", "main()::<lambda(int)> mutable",
        "auto main(int, char **)::(anonymous class)::operator()() const", "auto main()::(lambda)::operator()() const",
        "auto __cdecl main::<lambda_1>::operator ()(void) const"}},
      {"Body::step::lambda_at_27",
       {"Body::step() const::<lambda()>", "auto Body::step()::(anonymous class)::operator()() const"}},
      {"load<int>::lambda_at_27",
       {"load<int>()::<lambda()>", "auto load()::(anonymous class)::operator()() const [T = int]",
        "auto __cdecl load<int>::<lambda_2>::operator ()(void) const"}},
      {"main::lambda_at_27<int>",
       {"main()::<lambda(auto:1)> [with auto:1 = int]",
        "auto main()::(anonymous class)::operator()(auto) const [x:auto = int]",
        "auto __cdecl main::<lambda_1>::operator ()<int>(int) const"}},
      {"lambda_at_27", {"<lambda()>", "auto (anonymous class)::operator()() const"}},
      {"main::Local::run", {"void main()::Local::run()", "void __cdecl main::Local::run(void)"}},
  }));
  const auto parsed = std::make_unique<Signature>();
  for (const std::string& signature : signatures) {
    CAPTURE(signature);
    parsed->parse(signature, 27);
    CHECK(parsed->name() == name);
  }
}

TEST_CASE("any text as a signature gives a name") {
  const std::vector<std::string> pieces = {
      "<", ">", "(", ")", "[", "]", "[with ", " = ", "::", "operator", "<lambda(",
      "T", " ", "{", "}", ";", ",", "(*",     "...", "\1", "\xff",     std::string(700, 'x')};
  std::mt19937 random(1);
  const auto parsed = std::make_unique<Signature>();
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto left = 1 + random() % 24; left > 0; --left) text += pieces[random() % pieces.size()];
    parsed->parse(text, 1);
    REQUIRE(!parsed->name().empty());
  }
}

}  // namespace tacho::test
