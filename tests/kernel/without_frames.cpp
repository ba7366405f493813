// Compiled without frame pointers. The register that would hold one is cleared, as any such code may do.
extern "C" void spin_without_frames() {
  for (int i = 0; i < 1'000'000; ++i) {
#if defined(__x86_64__)
    asm volatile("xor %%ebp, %%ebp" ::: "rbp");
#else
    asm volatile("mov x29, xzr" ::: "x29");
#endif
  }
}
