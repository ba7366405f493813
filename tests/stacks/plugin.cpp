extern "C" void spin_in_plugin() {
  for (int i = 0; i < 100'000; ++i) asm volatile("");
}
