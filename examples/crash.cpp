// A server that crashes on an order for an unknown item. It has no code for crashes, yet its trace holds the stack,
// the request that was being served and what the other thread was doing.
//
//   TACHO_TRACE=crash.tacho ./crash; tacho info crash.tacho
#include <tacho/tacho.hpp>

#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;

struct Item {
  int price;
  int stock;
};

class Shop {
 public:
  void serve(int order, const std::string& name) {
    TRACE_SCOPE("serve", "order", order, "item", name);
    std::this_thread::sleep_for(2ms);
    reserve(find(name));  // the bug: find() may return null
  }

 private:
  Item* find(const std::string& name) {
    TRACE_SCOPE();
    const auto found = items_.find(name);
    TRACE_ARGS("found", found != items_.end());
    return found == items_.end() ? nullptr : &found->second;
  }

  [[gnu::noinline]] static void reserve(Item* item) {
    TRACE_SCOPE("reserve", "item", item);
    --item->stock;
    TRACE_COUNTER("stock", item->stock);
  }

  std::map<std::string, Item> items_ = {{"rope", {4, 100}}, {"lamp", {12, 20}}};
};

void back_up(const std::stop_token& stop) {
  tacho::set_thread_name("backup");
  for (int page = 0; !stop.stop_requested(); ++page) {
    TRACE_SCOPE("copy page", "page", page);
    std::this_thread::sleep_for(3ms);
  }
}

}  // namespace

int main() {
  tacho::set_thread_name("orders");
  tacho::set_metadata("build", "1.4.2");
  const std::jthread backup(back_up);
  Shop shop;
  int order = 1000;
  for (const char* name : {"rope", "lamp", "rope", "anchor", "lamp"}) shop.serve(++order, name);
  std::puts("All orders served.");
}
