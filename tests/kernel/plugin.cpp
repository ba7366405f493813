// A module that is loaded and unloaded during a recording.
extern "C" [[gnu::visibility("default")]] void spin_in_plugin() {
  for (int i = 0; i < 5'000'000; ++i) asm volatile("nop");
}
