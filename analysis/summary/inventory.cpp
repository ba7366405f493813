#include "analysis/summary/inventory.hpp"

#include <algorithm>
#include <array>

#include "formats/site.hpp"
#include "analysis/summary/summary.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

class Summariser {
 public:
  Summariser(const TraceReader& reader, std::size_t last_events) : last_events_(last_events), stalls_(reader) {}

  void add(const Event& event) {
    count(event);
    stalls_.add(event);
    if (event.type == EventType::switches_known) {
      Nanos& until = summary_.switches_until[event.recording];
      until = std::max(until, field_of(event, "until"));
    }
    if (event.thread == nullptr) return;
    Live& live = live_[*event.thread];
    if (event.type == EventType::begin) arguments_.begin(*event.thread, event.args);
    arguments_.follow(event);
    if (!event.restored && is_the_programs(event.type)) remember(event, live);
    if (event.type == EventType::thread_exit) retire(*event.thread, live, true);
  }

  Summary finish() {
    summary_.stalls = stalls_.ongoing();
    live_.each([&](const Thread& thread, Live& live) { retire(thread, live, false); });
    std::sort(summary_.threads.begin(), summary_.threads.end(),
              [](const ThreadSummary& a, const ThreadSummary& b) { return a.serial < b.serial; });
    for (const auto& [name, count] : known_types_) {
      if (count > 0) summary_.events_by_type[std::string(name)] += count;
    }
    return std::move(summary_);
  }

 private:
  struct Live {
    std::uint64_t events = 0;
    std::vector<KeptEvent> ring;
    std::size_t next = 0;
  };

  void count(const Event& event) {
    if (event.type == EventType::other) {
      ++summary_.events_by_type[event.site->type_name];
    } else if (auto& [name, count] = known_types_[static_cast<std::size_t>(event.type)]; count++ == 0) {
      name = type_name(event);
    }
  }

  void remember(const Event& event, Live& live) {
    if ((event.site->flags & kOwnSite) == 0) {
      ++summary_.events;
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
    ++summary_.thread_count;
    if (!exited || exited_rows_++ < kFinishedThreadRows) {
      ThreadSummary row{thread.recording, thread.tid, thread.serial, thread.name, live.events, exited, {}, {}};
      for (const OpenScope& scope : thread.open) {
        row.open.push_back({EventType::begin, scope.begin, scope.site, scope.name, {}});
        row.open.back().arguments.merge(arguments_.at(thread, row.open.size() - 1));
      }
      std::rotate(live.ring.begin(), live.ring.begin() + static_cast<std::ptrdiff_t>(live.next), live.ring.end());
      if (!exited) row.last = std::move(live.ring);
      summary_.threads.push_back(std::move(row));
    }
    arguments_.erase(thread);
    live_.erase(thread);
  }

  std::size_t last_events_;
  StallTracker stalls_;
  Summary summary_;
  std::array<std::pair<std::string_view, std::uint64_t>, static_cast<std::size_t>(EventType::other)> known_types_{};
  ByThread<Live> live_;
  ScopeArguments arguments_;
  std::size_t exited_rows_ = 0;
};

}  // namespace

Summary summarise(TraceReader& reader, std::size_t last_events) {
  Summariser summariser(reader, last_events);
  while (const Event* event = reader.next()) summariser.add(*event);
  return summariser.finish();
}

}  // namespace tacho
