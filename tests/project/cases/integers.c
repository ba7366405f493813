/* Records 5, or -5, in every type of integer. It is compiled as C and as C++. */
#include <tacho/tacho.h>

#ifdef __cplusplus
#include <atomic>
#define ATOMIC(type, name, value) std::atomic<type> name(value)
#else
#define ATOMIC(type, name, value) _Atomic(type) name = value
#endif

#define RECORD(name, value)            \
  TRACE_INSTANT(name, "value", value); \
  TRACE_COUNTER(name, value);          \
  TRACE_FLOW_BEGIN("id", value)
#define RECORD_AS(name, type, value) \
  {                                  \
    type plain = value;              \
    volatile type changing = value;  \
    RECORD(name, plain);             \
    RECORD(name, changing);          \
  }
#define RECORD_ATOMIC(name, type, value) \
  {                                      \
    ATOMIC(type, atomic, value);         \
    RECORD(name, atomic);                \
  }

__extension__ typedef __int128 Int128;
__extension__ typedef unsigned __int128 Uint128;
typedef enum Level { kFive = 5 } Level;

struct Bits {
  unsigned narrow : 3;
  int negative : 4;
  __extension__ uint64_t wide : 40;
  __extension__ int64_t wide_negative : 40;
  __extension__ Int128 widest : 100;
  bool flag : 1;
};

int main(void) {
  const struct Bits bits = {5, -5, 5, -5, -5, true};
  const Uint128 one = 1;
  RECORD("five", bits.narrow);
  RECORD("minus", bits.negative);
  RECORD("five", bits.wide);
  RECORD("minus", bits.wide_negative);
  RECORD("minus", bits.widest);
  RECORD("true", bits.flag);
  RECORD_AS("five", char, 5)
  RECORD_AS("minus", signed char, -5)
  RECORD_AS("five", unsigned char, 5)
  RECORD_AS("minus", short, -5)
  RECORD_AS("five", wchar_t, 5)
  RECORD_AS("five", Level, kFive)
  RECORD_AS("most", size_t, SIZE_MAX)
  RECORD_AS("minus", long long, -5)
  RECORD_AS("minus", Int128, -5)
  RECORD_AS("most", Uint128, SIZE_MAX)
  RECORD_AS("true", bool, true)
  RECORD_ATOMIC("five", unsigned char, 5)
  RECORD_ATOMIC("most", size_t, SIZE_MAX)
  RECORD_ATOMIC("five", Level, kFive)
  RECORD_ATOMIC("true", bool, true)
  for (int shift = 0; shift <= 100; shift += 100) TRACE_INSTANT("growing", "value", one << shift);
  TRACE_COUNTER("huge", one << 100);
  return 0;
}
