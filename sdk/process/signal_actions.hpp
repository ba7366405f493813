// Keeps Tacho's handler installed for the signals that end a process, and hides it from the program.
//
// Runtimes look at a signal's action before they choose their own: Python, SDL and ncurses take Ctrl-C only if it has
// the default, and a JVM passes faults on to any handler that it finds. So while the program calls sigaction() or
// signal(), its own action is put back, and afterwards Tacho's handler goes over whatever the program has chosen.
//
// A signal handler may call all of this.
#pragma once

#include <csignal>

namespace tacho {

using SignalAction = struct sigaction;

using SignalHandler = void (*)(int signal, siginfo_t* info, void* context);

// Installs and removes Tacho's handler, which is the same function each time.
void watch_signals(SignalHandler handler);
void unwatch_signals();

// Makes the program's own call of sigaction() or signal(), as `call(argument)`, with the program's action in place.
void call_with_program_action(int signal, void (*call)(const void*), const void* argument);

// The action that the signal would have if the program were not traced.
SignalAction program_action(int signal);

// Whether the signal reports a fault. The others are requests to end, and are watched only while they have the default.
bool is_fault(int signal);

// Whether a handler was installed over Tacho's without going through the wrappers, and so has chained to Tacho's.
bool has_handler_over_ours(int signal);

// Gives the signal its default action, as the program sees it. Tacho's handler stays installed.
void reset_program_action(int signal);
// Installs Tacho's handler again if the program has restored the default without going through the wrappers.
void notice_default_action(int signal);
// Gives the signal its default action in the kernel, so that the signal can kill the process.
void restore_default_action(int signal);

}  // namespace tacho
