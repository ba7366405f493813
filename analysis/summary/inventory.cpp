#include "analysis/summary/inventory.hpp"

#include <algorithm>
#include <array>

#include "analysis/summary/summary.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

class InventoryTaker {
 public:
  InventoryTaker(const TraceReader& reader, std::size_t last_events) : last_events_(last_events), stalls_(reader) {}

  void add(const Event& event) {
    count(event);
    stalls_.add(event);
    if (event.type == EventType::switches_known) {
      Nanos& until = inventory_.switches_until[event.recording];
      until = std::max(until, event.amount(Field::until));
    }
    if (event.thread == nullptr) return;
    Live& live = live_[*event.thread];
    if (event.type == EventType::begin) arguments_.begin(event, event.args);
    if (event.type == EventType::args) arguments_.add(event);
    if (!event.restored && is_program_event(event.type)) remember(event, live);
    if (event.type == EventType::thread_exit) retire(*event.thread, live, true);
  }

  // The ring of last events has no need of these, since enough events follow them.
  void add(const Thread& thread, const ScopeRun& run) {
    const std::size_t scopes = run.nodes().size();
    inventory_.events += 2 * scopes;
    live_[thread].events += 2 * scopes;
    known_types_[static_cast<std::size_t>(EventType::begin)].first = "begin";
    known_types_[static_cast<std::size_t>(EventType::end)].first = "end";
    for (const EventType type : {EventType::begin, EventType::end})
      known_types_[static_cast<std::size_t>(type)].second += scopes;
  }

  Inventory finish() {
    inventory_.stalls = stalls_.finish();
    live_.each([&](const Thread& thread, Live& live) { retire(thread, live, false); });
    std::sort(inventory_.threads.begin(), inventory_.threads.end(),
              [](const ThreadInventory& a, const ThreadInventory& b) { return a.serial < b.serial; });
    for (const auto& [name, count] : known_types_) {
      if (count > 0) inventory_.events_by_type[std::string(name)] += count;
    }
    return std::move(inventory_);
  }

 private:
  struct Live {
    std::uint64_t events = 0;
    std::vector<KeptEvent> ring;
    std::size_t next = 0;
  };

  void count(const Event& event) {
    if (event.type == EventType::other) {
      ++inventory_.events_by_type[event.site->type_name];
    } else if (auto& [name, count] = known_types_[static_cast<std::size_t>(event.type)]; count++ == 0) {
      name = event.type_name();
    }
  }

  void remember(const Event& event, Live& live) {
    if ((event.site->flags & kOwnSite) == 0) {
      ++inventory_.events;
      ++live.events;
    }
    if (last_events_ == 0) return;
    if (live.next == last_events_) live.next = 0;
    if (live.next == live.ring.size()) live.ring.emplace_back();
    KeptEvent& kept = live.ring[live.next++];
    kept.type = event.type;
    kept.time = event.time;
    kept.site = event.site;
    kept.name = event.name;
    kept.arguments.clear();
    if (!event.args.empty()) kept.arguments.merge(event.args);
  }

  void retire(const Thread& thread, Live& live, bool exited) {
    ++inventory_.thread_count;
    if (!exited || exited_rows_++ < kFinishedThreadRows) {
      ThreadInventory row{thread.recording, thread.tid, thread.serial, thread.name, live.events, exited, {}, {}};
      for (const OpenScope& scope : thread.open) {
        row.open.push_back({EventType::begin, scope.begin, scope.site, scope.name, {}});
        row.open.back().arguments.merge(arguments_.of(scope.slot));
      }
      std::rotate(live.ring.begin(), live.ring.begin() + static_cast<std::ptrdiff_t>(live.next), live.ring.end());
      if (!exited) row.last = std::move(live.ring);
      inventory_.threads.push_back(std::move(row));
    }
    live_.erase(thread);
  }

  std::size_t last_events_;
  StallTracker stalls_;
  Inventory inventory_;
  std::array<std::pair<std::string_view, std::uint64_t>, static_cast<std::size_t>(EventType::other)> known_types_{};
  ByThread<Live> live_;
  ScopeArguments arguments_;
  std::size_t exited_rows_ = 0;
};

}  // namespace

Inventory take_inventory(Trace& trace, std::size_t last_events) {
  TraceReader reader(trace);
  InventoryTaker taker(reader, last_events);
  // Each of the program's events may come with a reading, and the stream ends with two more.
  const std::size_t spared = 2 * std::min(last_events, kMaxChunkBytes) + 2;
  while (const Event* event = reader.next()) {
    taker.add(*event);
    if (is_program_event(event->type) && event->thread != nullptr && reader.at_plain_scope())
      taker.add(*event->thread, reader.next_run(kNever, spared));
  }
  return taker.finish();
}

}  // namespace tacho
