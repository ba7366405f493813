// Tacho defines a few of libc's functions, so that a program cannot tell through them that it is being traced. Each
// only calls libc's own until a recording installs a hook. The definitions are weak, so the program's own win. They are
// in effect where the program links Tacho, and not where only a plugin does.
//
// This file uses nothing else of the library, since any program that calls sigaction() pulls it out of the archive.
#pragma once

#include <atomic>
#include <csignal>

namespace tacho {

// Wraps a call that reads or changes a signal's action, which it makes as `call(argument)`.
using SignalActionHook = void (*)(int signal, void (*call)(const void*), const void* argument);
extern constinit std::atomic<SignalActionHook> signal_action_hook;

// Called after sigaltstack() has succeeded, with the stack that the thread had. The hook may change `old`.
using SignalStackHook = void (*)(stack_t& old, bool replaced);
extern constinit std::atomic<SignalStackHook> signal_stack_hook;

// Called in place of mlockall(). `lock_all` is libc's own.
using LockAllHook = int (*)(int flags, int (*lock_all)(int));
extern constinit std::atomic<LockAllHook> lock_all_hook;

}  // namespace tacho
