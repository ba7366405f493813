#include "sdk/session/lanes.hpp"

namespace tacho {

constinit Lane fresh_lane{}, ended_lane{}, inside_lane{};
#ifdef TACHO_TLS_BY_HAND
extern "C" {
// The linker sorts sections by name, and the TLS template ends at .tls$ZZZ.
__attribute__((section(".tls$TACHO"), used)) Lane* tacho_current_lane = &fresh_lane;
}
#else
constinit thread_local Lane* current_lane = &fresh_lane;
#endif

}  // namespace tacho
