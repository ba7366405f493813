#include "platform/mapping.hpp"
#include "platform/roomy_stack.hpp"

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

void call_on_roomy_stack(void (*function)(const void*), const void* argument) {
  const Mapping stack = Mapping::anonymous(512 << 10, Mapping::Children::get_copy);
  if (!stack) return function(argument);
  // A variadic function that is reached by a tail call reads arguments from above its return address.
  tacho_call_on_stack(argument, function, stack.data() + stack.size() - 64);
}

}  // namespace tacho
