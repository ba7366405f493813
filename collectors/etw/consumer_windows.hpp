// The thread that takes a session's events from Windows.
#pragma once

#include "platform/windows.hpp"
// Must come after <windows.h>.
#include <evntcons.h>

#include "collectors/etw/api.hpp"

namespace tacho::etw {

// Implements Api::consume().
Status start_consumer(wchar_t* session_name, Consumer& consumer);

// The result points into the record.
EtwEvent event_of(const EVENT_RECORD& record);

}  // namespace tacho::etw
