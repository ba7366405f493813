// Functions whose scopes must not share a name. other_names.cpp is linked with it.
#include <tacho/tacho.hpp>

void in_other_file();

namespace game {
struct Physics {
  void update() { TRACE_SCOPE(); }
};
}  // namespace game

struct Audio {
  void update(long /*samples*/) { TRACE_SCOPE(); }
};

template <class T>
struct Pool {
  template <class U>
  void add(U /*item*/) {
    TRACE_SCOPE();
  }
};

template <class T>
void load() {
  TRACE_SCOPE();
}

namespace {
void draw(int /*index*/) { TRACE_SCOPE(); }
void draw(const char* /*text*/) { TRACE_SCOPE(); }
void init() { TRACE_SCOPE(); }
}  // namespace

int main() {
  game::Physics().update();
  Audio().update(1);
  Pool<float>().add(1UL);
  load<game::Physics>();
  load<Audio>();
  draw(1);
  draw("text");
  init();
  in_other_file();
#line 100
  [] { TRACE_SCOPE(); }();
  [] { TRACE_SCOPE(); }();
}
