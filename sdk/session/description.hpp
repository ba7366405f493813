// What a recording says of itself in its about chunks.
#pragma once

#include "sdk/session/session.hpp"

namespace tacho {

// Writes the records to the buffer and makes them current. Any thread may call it, with signals blocked.
void publish_description(Session& session);

}  // namespace tacho
