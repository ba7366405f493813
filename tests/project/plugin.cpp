// GCC makes a visible static of an inline function or template a unique symbol, which pins its module for good.
#include <tacho/tacho.hpp>

inline void step() { TRACE_SCOPE(); }

template <class T>
void note(T value) {
  TRACE_SCOPE("note", "value", value, "text", "copied");
  TRACE_COUNTER("value", value);
}

extern "C" void plugin_run() {
  step();
  note(1.5);
}
