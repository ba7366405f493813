#include "collectors/ftrace/tracefs.hpp"

namespace tacho {

Tracefs::Tracefs() : refusal_(Message::of("Windows has no tracepoints of Linux's")) {}

}  // namespace tacho
