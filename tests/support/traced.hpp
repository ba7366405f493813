// Runs the programs of tests/programs with a trace and a buffer folder of their own.
#pragma once

#include <memory>
#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/trace.hpp"

namespace tacho::test {

#if defined(__SANITIZE_THREAD__)
constexpr bool kThreadSanitizer = true;
#elif defined(__has_feature)
constexpr bool kThreadSanitizer = __has_feature(thread_sanitizer);
#else
constexpr bool kThreadSanitizer = false;
#endif

#if defined(__SANITIZE_ADDRESS__)
constexpr bool kAddressSanitizer = true;
#elif defined(__has_feature)
constexpr bool kAddressSanitizer = __has_feature(address_sanitizer);
#else
constexpr bool kAddressSanitizer = false;
#endif

constexpr bool kSanitized = kThreadSanitizer || kAddressSanitizer;

class Traced {
 public:
  // `settings` are added to, and win over, TACHO_TRACE and TACHO_BUFFER_DIR. The working directory is `dir`.
  [[nodiscard]] Result run(const Strings& scenario, const Strings& settings = {}) const;
  [[nodiscard]] std::unique_ptr<Child> start(const Strings& scenario, const Strings& settings = {}) const;
  [[nodiscard]] Strings environment(const Strings& settings = {}) const;

  // Runs the scenario, which must succeed in silence and leave an intact trace and no buffer.
  LoadedTrace record(const Strings& scenario, const Strings& settings = {}, bool keep_events = true);

  [[nodiscard]] std::string path() const { return dir / "out.tacho"; }

  Strings launcher;  // a command that runs the scenario, such as TACHO_CONFINED
  TempDir dir;
  TempDir buffers{"/dev/shm"};
  Result last;  // of record()
};

// The numbers that a scenario printed, in order.
std::vector<std::int64_t> numbers_in(const std::string& output);

// Each skips the test if the machine lacks the thing. None asks the product, whose faults would then be skips.
void require_perf_events();
void require_ptrace();
void require_core_files();  // in the working directory
void require_root();

}  // namespace tacho::test
