#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "platform/large_stack.hpp"
#include "platform/mapping.hpp"
#include "platform/sync.hpp"

// swapcontext() would cost system calls, and makes AddressSanitizer print a warning.
extern "C" void tacho_call_on_stack(const void* argument, void (*function)(const void*), void* top);

asm(R"(
  .pushsection .text
  .globl tacho_call_on_stack
  .hidden tacho_call_on_stack
  .type tacho_call_on_stack, %function
  .p2align 4
tacho_call_on_stack:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
)"
#else
    R"(
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
)"
#endif
    R"(
  ret
  .cfi_endproc
  .size tacho_call_on_stack, . - tacho_call_on_stack
  .popsection
)");

namespace tacho {
namespace {

// Valgrind takes a small jump of the stack pointer for a large frame, unless it has been told of the other stack.
enum ValgrindRequest : std::uintptr_t { kRegisterStack = 0x1501, kDeregisterStack = 0x1502 };

// These instructions do nothing on a CPU, and Valgrind knows them as a request.
std::uintptr_t ask_valgrind(ValgrindRequest request, std::uintptr_t first, std::uintptr_t second = 0) {
  const std::array<std::uintptr_t, 6> words = {request, first, second};
#if defined(__x86_64__)
  std::uintptr_t answer = 0;
  asm volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
               : "+d"(answer)
               : "a"(words.data())
               : "cc", "memory");
#else
  register std::uintptr_t answer asm("x3") = 0;
  register const std::uintptr_t* address asm("x4") = words.data();
  asm volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61; orr x10, x10, x10"
               : "+r"(answer)
               : "r"(address)
               : "cc", "memory");
#endif
  return answer;
}

}  // namespace

void call_on_stack(std::span<std::uint8_t> stack, void (*function)(const void*), const void* argument) {
  const auto bottom = reinterpret_cast<std::uintptr_t>(stack.data());
  const std::uintptr_t registration = ask_valgrind(kRegisterStack, bottom, bottom + stack.size() - 1);
  // Once the thread has left its alternate stack, the kernel would put a signal at the top of that, over the frames of
  // the running handler. The caller has blocked all but this signal, which libc never blocks.
  constexpr std::uint64_t kSetxid = std::uint64_t{1} << (kSetxidSignal - 1);
  stack_t alternate{};
  std::uint64_t before = kSetxid;
  if (syscall(SYS_sigaltstack, nullptr, &alternate) == 0 && (alternate.ss_flags & SS_ONSTACK) != 0) {
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kSetxid, &before, sizeof before);
  }
  // A variadic function that is reached by a tail call reads arguments from above its return address.
  tacho_call_on_stack(argument, function, stack.data() + stack.size() - 64);
  if ((before & kSetxid) == 0) syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &kSetxid, nullptr, sizeof kSetxid);
  ask_valgrind(kDeregisterStack, registration);
}

void call_on_large_stack(void (*function)(const void*), const void* argument) {
  const Mapping stack = Mapping::anonymous(kLargeStackBytes, Mapping::Children::get_copy);
  if (!stack) return function(argument);
  call_on_stack(stack.bytes(), function, argument);
}

}  // namespace tacho
