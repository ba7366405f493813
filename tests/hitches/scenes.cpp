// Hitches as real programs have them, with ordinary mutexes and no flows. Without arguments, the program lists its
// scenes, each after its group. Given the name of one, it plays it and prints as JSON what `tacho explain` must say.
#include <string_view>

#include "tests/hitches/scene.hpp"

int main(int argc, char** argv) {
  using namespace scene;
  for (const auto& [group, scenes] : {std::pair("own_time", own_time_scenes()), std::pair("wait", wait_scenes()),
                                      std::pair("spin", spin_scenes()), std::pair("bystander", bystander_scenes()),
                                      std::pair("pacing", pacing_scenes()), std::pair("request", request_scenes())}) {
    for (const Scene& each : scenes) {
      if (argc < 2) {
        std::printf("%s %s\n", group, each.name);
      } else if (std::string_view(argv[1]) == each.name) {
        each.play();
        std::printf(R"({"n": %d, "explain": "%s", "scope": "%s", "kind": "%s", "words": "%s"})"
                    "\n",
                    kPlanted, each.explain, each.scope, each.kind, each.words);
        return 0;
      }
    }
  }
  return argc < 2 ? 0 : 2;
}
