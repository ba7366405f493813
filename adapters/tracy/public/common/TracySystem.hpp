// Thread names. Programs call these functions also where Tracy is not enabled.
#ifndef TACHO_TRACY_SYSTEM_HPP
#define TACHO_TRACY_SYSTEM_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <client/TachoTracyFunctions.h>

namespace tracy {

inline void SetThreadName(const char* name) {
  TACHO_TRACY_EITHER(___tracy_set_thread_name(name), static_cast<void>(name));
}
inline void SetThreadNameWithHint(const char* name, int32_t /*group*/) { SetThreadName(name); }

}  // namespace tracy

#endif
