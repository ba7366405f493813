// A trace numbers signals as Linux does, whichever system wrote it or reads it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tacho {

enum SignalNumber : int {
  kSigHup = 1,
  kSigInt = 2,
  kSigQuit = 3,
  kSigIll = 4,
  kSigTrap = 5,
  kSigAbrt = 6,
  kSigBus = 7,
  kSigFpe = 8,
  kSigSegv = 11,
};

// The first entry is for signal 1.
constexpr std::array<std::string_view, 31> kSignalNames = {
    "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
    "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
    "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};

// One of Windows's exceptions, and the signal that stands for it. Any other is a kSigAbrt.
struct ExceptionKind {
  std::uint32_t code;
  SignalNumber signal;
  std::string_view meaning;
};

constexpr std::array<ExceptionKind, 16> kExceptionKinds = {{
    {0xc0000005, kSigSegv, "access violation"},
    {0xc00000fd, kSigSegv, "stack overflow"},
    {0x80000001, kSigSegv, "guard page touched"},
    {0xc0000006, kSigBus, "page could not be read in"},
    {0x80000002, kSigBus, "misaligned address"},
    {0xc000001d, kSigIll, "illegal instruction"},
    {0xc0000096, kSigIll, "privileged instruction"},
    {0x80000003, kSigTrap, "breakpoint"},
    {0xc0000094, kSigFpe, "integer division by zero"},
    {0xc0000095, kSigFpe, "integer overflow"},
    {0xc000008e, kSigFpe, "division by zero"},
    {0xc0000090, kSigFpe, "invalid floating-point operation"},
    {0xc0000091, kSigFpe, "floating-point overflow"},
    {0xc0000093, kSigFpe, "floating-point underflow"},
    {0xc0000374, kSigAbrt, "heap corruption"},
    {0xe06d7363, kSigAbrt, "uncaught C++ exception"},
}};

}  // namespace tacho
