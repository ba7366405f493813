#include <alloca.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "tests/collectors/unwound_code.hpp"

namespace tacho::test {
namespace {

// Keeps the compiler from removing a buffer, or from turning the call before it into a jump.
void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

// Its calls leave stale frames in the buffer of the function that calls it next.
[[gnu::noinline]] void note_callers(StackBottom& bottom) {
  const std::lock_guard held(bottom.lock);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* callers) {
        if (_Unwind_GetIP(context) != 0)
          static_cast<std::vector<std::uint64_t>*>(callers)->push_back(_Unwind_GetIP(context));
        return _URC_NO_REASON;
      },
      &bottom.callers);
  bottom.callers.erase(bottom.callers.begin(), bottom.callers.begin() + 2);
  bottom.tid = gettid();
}

[[gnu::always_inline]] inline void block(StackBottom& bottom, void* buffer) {
  note_callers(bottom);
  if (read(bottom.descriptor, buffer, 1) < 0) std::abort();
  keep(buffer);
}

template <std::size_t kSize>
[[gnu::noinline]] void with_buffer(StackBottom& bottom) {
  std::array<char, kSize> buffer;
  block(bottom, buffer.data());
}

volatile std::size_t variable_size = 3000;

[[gnu::noinline]] void with_alloca(StackBottom& bottom) { block(bottom, alloca(variable_size)); }

[[gnu::noinline]] void recurse(StackBottom& bottom, int depth, void (*innermost)(StackBottom&)) {
  if (depth > 0) recurse(bottom, depth - 1, innermost);
  if (depth == 0 && innermost != nullptr) innermost(bottom);
  keep(&depth);
}

void over_stale_frames(StackBottom& bottom) {
  recurse(bottom, 200, nullptr);
  recurse(bottom, 3, with_buffer<2000>);
  keep(&bottom);
}

void alloca_over_stale_frames(StackBottom& bottom) {
  recurse(bottom, 200, nullptr);
  with_alloca(bottom);
  keep(&bottom);
}

thread_local StackBottom* current = nullptr;

void through_qsort(StackBottom& bottom) {
  current = &bottom;
  std::array<int, 2> numbers{};
  std::qsort(numbers.data(), numbers.size(), sizeof(int), [](const void* /*left*/, const void* /*right*/) {
    if (current->tid == 0) with_buffer<8>(*current);
    return 0;
  });
}

void through_signal_handler(StackBottom& bottom) {
  bottom.callers.reserve(100);  // so that the handler allocates nothing
  current = &bottom;
  const auto before = std::signal(SIGUSR1, [](int /*signal*/) { with_buffer<8>(*current); });
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, before);
}

constexpr std::array kShapes = {StackShape{"a small frame", with_buffer<8>},
                                StackShape{"a frame of many pages", with_buffer<70'000>},
                                StackShape{"over stale frames", over_stale_frames},
                                StackShape{"alloca over stale frames", alloca_over_stale_frames},
                                StackShape{"through qsort", through_qsort},
                                StackShape{"through a signal handler", through_signal_handler}};

}  // namespace

std::span<const StackShape> SHAPES() { return kShapes; }  // NOLINT(readability-identifier-naming)

}  // namespace tacho::test
