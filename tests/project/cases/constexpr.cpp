// The macros in constexpr functions, templates and lambdas, with a category that nothing else uses.
#include <tacho/tacho.hpp>

#include "tests/project/cases/macros.h"

constexpr int twice(int n) {
  constexpr const char* kCategory = "net";
  EVERY_MACRO(kCategory, n);
  return 2 * n;
}
static_assert(twice(2) == 4);

template <class T>
struct Box {
  constexpr explicit Box(T given) : value(given) { TRACE_SCOPE(); }
  [[nodiscard]] constexpr T get() const {
    constexpr const char* kCategory = "box";
    return [](auto inner) {
      TRACE_SCOPE_IN(kCategory, "get", "value", inner);
      return inner;
    }(value);
  }
  T value;
};
static_assert(Box<int>(3).get() == 3);

int main(int argc, char** /*argv*/) { return twice(Box<int>(argc).get()) - 2; }
