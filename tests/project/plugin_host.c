/* Loads, runs and unloads a plugin three times, and fails if it stays loaded. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  for (int i = 0; i < 3 && argc == 2; ++i) {
    void* plugin = dlopen(argv[1], RTLD_NOW);
    if (plugin == NULL) {
      puts(dlerror());
      return 1;
    }
    ((void (*)(void))dlsym(plugin, "plugin_run"))();
    dlclose(plugin);
    if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != NULL) {
      puts("The plugin is still loaded.");
      return 1;
    }
  }
  return 0;
}
