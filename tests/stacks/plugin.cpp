extern "C" void spin_in_plugin() {
  for (int i = 0; i < 100'000; ++i) asm volatile("");
}

// Stripping takes its name away.
[[gnu::noinline]] static void spin_privately() {
  for (int i = 0; i < 1'000'000; ++i) asm volatile("");
}

extern "C" void work_in_plugin() {
  spin_privately();
  asm volatile("");
}
