// What `tacho view` needs from the OS.
#pragma once

#include <cstdint>
#include <string>

namespace tacho {

// Starts the browser that BROWSER names, or the desktop's, without a shell, and leaves it running. Throws if none
// starts.
void open_browser(const std::string& url);

// Call it before bind(). The socket may then take a port that was just closed, but never one that is in use.
void prepare_listener(std::uintptr_t socket);

// Whether the connection between these ports of 127.0.0.1 is known to come from a user who should not see this one's
// files. Where users see each other's command lines, a secret in the browser's address does not keep them out.
bool is_from_another_user(int client_port, int server_port);

// One word of a command that is shown for the user to paste.
std::string shell_word(const std::string& text);

}  // namespace tacho
