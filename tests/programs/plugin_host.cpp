// A program that knows nothing of Tacho. `plugin_host ROUNDS SIGNAL PLUGIN...` loads, calls and unloads the plugins,
// prints how many threads it has after the first round and the last, and raises the signal.
#include <dlfcn.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <thread>

int main(int argc, char** argv) {
  const int rounds = std::stoi(argv[1]);
  for (int round = 1; round <= rounds; ++round) {
    for (const char* path : std::span(argv + 3, argv + argc)) {
      void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
      if (plugin == nullptr) return 1;
      const auto work = reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_work"));
      std::thread(work).join();
      work();
      dlclose(plugin);
    }
    if (round != 1 && round != rounds) continue;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));  // a joined thread is listed for a moment more
    std::printf("%td\n", std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
  }
  std::fflush(stdout);
  return std::raise(std::stoi(argv[2]));
}
