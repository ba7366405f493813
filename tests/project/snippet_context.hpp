// What the manual's snippets take for granted: the standard library, and the reader's own names.
#pragma once

#include <cstdint>
#include <cstdio>
#include <mutex>
#include <optional>
#include <string>

extern std::uint64_t id, fiber;
extern std::int64_t begin, end;
extern std::size_t size;
extern std::string route;
extern void* pointer;
void switch_to(std::uint64_t fiber);
void draw();
void launch();
void (*eglGetProcAddress(const char* name))();  // NOLINT(readability-identifier-naming): EGL's name

#ifdef VK_VERSION_1_0
extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern VkDevice device;
extern VkCommandBuffer commands;
extern std::uint32_t family;
#endif

#ifdef CUDART_VERSION
extern cudaStream_t stream;
#endif

#ifdef __cpp_impl_coroutine
#include <coroutine>

struct Task {
  struct promise_type {
    Task get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
  };
};

struct Request {};
struct Socket {
  struct Read : std::suspend_always {
    Request await_resume();
  };
  Read read();
};
#endif
