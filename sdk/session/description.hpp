// What a recording says of itself in its about chunks.
#pragma once

#include "sdk/session/session.hpp"

namespace tacho {

// Writes the about records to the buffer and publishes them. Any thread may call it, with signals blocked.
void publish_description(Session& session);

}  // namespace tacho
