// Each kind of event, name and argument.
#include <tacho/tacho.hpp>

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <limits>
#include <thread>

#include "tests/programs/scenario.hpp"

extern "C" void record_from_c(void);

namespace {

enum class Colour : short { red = -2 };

void update_world() { TRACE_SCOPE(); }

int evaluations = 0;
int evaluate() { return ++evaluations; }

}  // namespace

SCENARIO(vocabulary) {
  tacho::set_thread_name("the main thread, by a long name");
  tacho::set_metadata("build", "early");
  TRACE_FRAME("main");
  {
    TRACE_SCOPE("frame");
    update_world();
    TRACE_SCOPE_IN("net", "recv");
    TRACE_ARGS("status", 503);
    TRACE_INSTANT("hit", "damage", 12);
    TRACE_COUNTER("entities", -3);
    TRACE_COUNTER("heap", 1.5, "B");
  }
  TRACE_BEGIN("parse");
  TRACE_END();
  TRACE_FRAME("main");
  tacho::set_metadata("build", std::string("late"));
  std::thread([] {
    TRACE_INSTANT("before its name");
    pthread_setname_np(pthread_self(), "named by os");
  }).join();
  return 0;
}

SCENARIO(arguments) {
  const std::atomic<long> shared = 7;
  const char* nothing = nullptr;
  const std::array<char, 3> full = {'a', 'b', 'c'};
  TRACE_INSTANT("numbers", "min", std::numeric_limits<std::int64_t>::min(), "max",
                std::numeric_limits<std::uint64_t>::max(), "float", 0.1F, "nan", std::nan(""), "bool", true, "enum",
                Colour::red, "atomic", shared, "pointer", &evaluations);
  TRACE_INSTANT("text", "id", tacho::Id128{1, 2}, "c", "literal", "std", std::string("a\0b", 3), "view",
                std::string_view("view"), "null", nothing, "path", std::filesystem::path("/a/b"), "array", full,
                "empty", std::string_view());
  const std::string longest(65536, 'x');
  TRACE_INSTANT(tacho::dynamic(longest), "whole", longest, "cut", longest + "y", "cut c", (longest + "y").c_str());
  scenario::say(std::to_string(reinterpret_cast<std::uintptr_t>(&evaluations)));
  return 0;
}

SCENARIO(changing_names) {
  char buffer[8] = {};  // NOLINT(modernize-avoid-c-arrays): an array is what is tested
  for (int i = 0; i < 2; ++i) {
    buffer[0] = static_cast<char>('a' + i);
    const auto& constant = buffer;
    TRACE_INSTANT(constant);
    struct {
      unsigned bits : 3;
    } packed{5};
    TRACE_INSTANT(i == 0 ? "yes" : "not", i == 0 ? "k0" : "k1", packed.bits, "pair",
                  std::pair<int, char>(1'000, ',').first);
    TRACE_SCOPE(tacho::dynamic(std::string("temporary ") + buffer));
    TRACE_COUNTER(tacho::dynamic(buffer), i);
  }
  return 0;
}

SCENARIO(from_c) {
  record_from_c();
  return 0;
}

SCENARIO(categories) {
  TRACE_SCOPE_IN("net", "outer");
  {
    TRACE_SCOPE_IN("verbose", "detail", "n", evaluate());
    TRACE_ARGS("of", "detail");
    TRACE_BEGIN_IN("render.sky", "sky");
    TRACE_BEGIN_IN("verbose", "cloud");
    TRACE_END();
    TRACE_END();
  }
  TRACE_INSTANT("plain");
  TRACE_ARGS("of", "outer");
  scenario::say(std::to_string(evaluations));
  return 0;
}

SCENARIO(count_evaluations) {
  errno = EDOM;
  TRACE_SCOPE("scope", "n", evaluate());
  TRACE_COUNTER("counter", evaluate());
  TRACE_INSTANT(tacho::dynamic(std::to_string(evaluate())));
  if (errno != EDOM) return 1;
  scenario::say(std::to_string(evaluations));
  return 0;
}

SCENARIO(pausing) {
  TRACE_FRAME("main");
  TRACE_BEGIN("first");
  tacho::pause();
  TRACE_BEGIN("unseen", "n", evaluate());
  tacho::resume();
  TRACE_ARGS("of", "unseen");
  TRACE_INSTANT("resumed");
  TRACE_FRAME("main");
  TRACE_END();
  tacho::pause();
  TRACE_END();
  TRACE_INSTANT("unseen");
  return evaluations;
}

// Sites made at run time, and names that no site has.
SCENARIO(many_names) {
  const int sites = std::stoi(arguments.at(0));
  for (int i = 0; i < sites; ++i) {
    const std::string name = "site " + std::to_string(i);
    const tacho_site_info info{TACHO_KIND_BEGIN, name.c_str(), nullptr, nullptr, "scripts/level.lua", "on_tick", 1};
    tacho_site* site = tacho_site_create(&info);
    tacho_emit(site, nullptr, 0);
    tacho_site_destroy(site);
    tacho_end();
  }
  for (int i = 0; i < 10 * sites; ++i) TRACE_SCOPE(tacho::dynamic("name " + std::to_string(i)));
  return 0;
}

SCENARIO(deep) {
  const int depth = std::stoi(arguments.at(0));
  for (int i = 0; i < depth; ++i) TRACE_BEGIN("level");
  tacho::flush();
  for (int i = 0; i < depth + 3; ++i) TRACE_END();
  return 0;
}

SCENARIO(explicit_start) {
  TRACE_INSTANT("before");
  tacho::Options options;
  tacho::Error error;
  options.path = "missing/folder.tacho";
  if (tacho::start(options, &error)) return 1;
  scenario::say(error.message);
  options.path = "out.tacho";
  options.buffer = "plenty";
  if (tacho::start(options, &error)) return 2;
  scenario::say(error.message);
  options.buffer = "1M";
  options.metadata = "from=options";

  TRACE_SCOPE("begun before");
  if (!tacho::start(options) || tacho::start(options, &error)) return 3;
  scenario::say(error.message);
  TRACE_SCOPE("left open");
  TRACE_INSTANT("inside");
  if (!tacho::flush()) return 4;
  tacho::stop();
  TRACE_INSTANT("after");
  return tacho::flush() ? 5 : 0;
}
