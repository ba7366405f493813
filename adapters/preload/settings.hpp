// The TACHO_ variables and PATH as they were when the process started. A recording starts later, and often on another
// thread. By then the program may be changing its environment, or have overwritten it with its title.
#pragma once

namespace tacho::preload {

// Copies the variables, and puts this library's default sources at the front of TACHO_COLLECT.
void save_settings();

// Returns null for a variable that was not set.
const char* saved_setting(const char* name);

}  // namespace tacho::preload
