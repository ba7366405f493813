// Code with trace points, which is built both as a program and as a plugin.
#include <unistd.h>

#include <tacho/tacho.hpp>

extern "C" void traced_work() {
  TRACE_SCOPE("own scope");
  usleep(30'000);
}

int main() {
  usleep(30'000);
  traced_work();
}
