// Random event streams go through the encoder and the reader, and must come back exactly.
#include <algorithm>
#include <random>

#include "formats/bytes.hpp"
#include "formats/crc32.hpp"
#include "formats/read/trace_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/trace.hpp"

namespace tacho::test {
namespace {

struct Expected {
  EventType type;
  Nanos time;
  std::string name;
  std::vector<Value> args;

  bool operator==(const Expected&) const = default;
};

class RandomTrace {
 public:
  explicit RandomTrace(unsigned seed)
      : random_(seed), names_(1 + below(2) * below(700)), plainness_(seed % 2 == 0 ? 2 : 50) {
    for (std::uint32_t tid = 1, threads = 1 + below(6); tid <= threads; ++tid) {
      threads_.push_back({builder.thread(tid), static_cast<Nanos>(1 + below(1000)), {}, {}});
    }
    for (std::uint32_t left = below(5000); left > 0; --left) {
      add_event(threads_[below(threads_.size())]);
      if (below(400) == 0) builder.cut_chunk();
    }
  }

  struct Thread {
    TraceBuilder::Stream stream;
    Nanos now;
    std::vector<std::string> open;
    std::vector<Expected> expected;
  };

  [[nodiscard]] const std::vector<Thread>& threads() const { return threads_; }

  TraceBuilder builder;

 private:
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random_() % bound); }

  // Of any magnitude, and often 0.
  std::uint64_t number(std::uint32_t bits) { return random_() >> 1 >> (63 - below(bits + 1)); }

  std::string text() {
    std::string bytes(number(below(50) == 0 ? 16 : 5), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }

  std::vector<Value> values() {
    std::vector<Value> made(below(plainness_) == 0 ? below(5) : 0);
    for (std::size_t i = 0; i < made.size(); ++i) {
      const std::string key(1, static_cast<char>('a' + i));
      const std::array choices = {unsigned_value(key, ~number(63)), signed_value(key, -static_cast<Nanos>(number(63))),
                                  Value{key, FieldType::real, random_(), {}}, bool_value(key, below(2) == 0),
                                  string_value(key, text())};
      made[i] = choices.at(below(choices.size()));
    }
    return made;
  }

  void add_event(Thread& thread) {
    thread.now += static_cast<Nanos>(number(below(100) == 0 ? 48 : 17));
    const std::uint32_t choice = below(10);
    if (choice < 4 && !thread.open.empty()) {
      builder.end(thread.stream, thread.now);
      thread.expected.push_back({EventType::end, thread.now, thread.open.back(), {}});
      thread.open.pop_back();
      return;
    }
    const bool dynamic = below(4 * plainness_) == 0;
    const Made made{.type = choice < 8 ? "begin" : "instant",
                    .name = dynamic ? text() : "name " + std::to_string(below(names_)),
                    .values = values(),
                    .dynamic = dynamic};
    builder.add(thread.stream, thread.now, made);
    thread.expected.push_back({choice < 8 ? EventType::begin : EventType::instant, thread.now, made.name, made.values});
    if (choice < 8) thread.open.push_back(made.name);
  }

  std::mt19937_64 random_;
  std::size_t names_;
  std::size_t plainness_;
  std::vector<Thread> threads_;
};

}  // namespace

TEST_CASE("random event streams come back exactly") {
  const TempDir dir;
  for (unsigned seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    RandomTrace made(seed);
    write_file(dir / "t.tacho", made.builder.finish());
    const LoadedTrace trace(dir / "t.tacho");
    REQUIRE(trace.damage.empty());

    std::vector<std::vector<Expected>> read(made.threads().size());
    for (const Seen& seen : trace.events) read.at(seen.tid - 1).push_back({seen.type, seen.time, seen.name, seen.args});
    for (std::size_t i = 0; i < read.size(); ++i) REQUIRE((read[i] == made.threads()[i].expected));
  }
}

TEST_CASE("runs of scopes are the events that they stand for") {
  const TempDir dir;
  for (unsigned seed = 100; seed < 130; ++seed) {
    CAPTURE(seed);
    RandomTrace made(seed);
    write_file(dir / "t.tacho", made.builder.finish());
    Trace trace(dir / "t.tacho");
    TraceReader reader(trace);
    std::vector<std::size_t> next(made.threads().size());
    const auto is_next = [&](const Thread& thread, EventType type, Nanos time, std::optional<NameId> name) {
      const Expected& expected = made.threads().at(thread.tid - 1).expected.at(next[thread.tid - 1]++);
      return type == expected.type && time == expected.time && (!name || trace.name(*name) == expected.name);
    };

    bool same = true;
    while (const Event* event = reader.next()) {
      same &= is_next(*event->thread, event->type, event->time, event->name);
      const ScopeRun run = reader.next_run();
      std::vector<const Node*> open;
      const auto end_scopes_before = [&](const Node* node) {
        for (; !open.empty() && open.back() + open.back()->size == node; open.pop_back())
          same &= is_next(*event->thread, EventType::end, open.back()->end(), {});
      };
      for (const Node& node : run.nodes()) {
        same &= is_next(*event->thread, EventType::begin, node.time, run.meaning_of(node).name);
        open.push_back(&node);
        end_scopes_before(&node + 1);
      }
    }
    REQUIRE(same);
    for (std::size_t i = 0; i < next.size(); ++i) REQUIRE(next[i] == made.threads()[i].expected.size());
  }
}

TEST_CASE("scopes on one tick keep their nesting and their arguments") {
  TraceBuilder builder;
  const auto thread = builder.thread(7);
  builder.begin(thread, 5, "outer", {signed_value("n", 1)});
  builder.begin(thread, 5, "inner", {signed_value("n", 2)});
  builder.cut_chunk();
  builder.end(thread, 5);
  builder.add(thread, 5, {"args", "", {signed_value("late", 3)}});
  builder.cut_chunk();
  builder.begin(thread, 5, "second");
  builder.end(thread, 5);
  builder.end(thread, 5);
  const TempDir dir;
  write_file(dir / "t.tacho", builder.finish());

  const LoadedTrace trace(dir / "t.tacho");
  CHECK(trace.outline() == "+outer +inner -inner @outer +second -second -outer");
  CHECK(trace.all(EventType::begin, "inner").at(0).arg("n").bits == 2);
}

TEST_CASE("events that arrive thousands of chunks late take their place in time") {
  TraceBuilder builder;
  const auto busy = builder.thread(1);
  const auto late = builder.collector();
  constexpr Nanos kChunks = 9000;
  for (Nanos i = 1; i <= kChunks; ++i) {
    builder.add(busy, 10 * i, {"instant", "tick"});
    if (i == kChunks - 1) builder.add(late, 25, {"instant", "late"});
    if (i == kChunks - 1) builder.add(late, 15, {"instant", "later"});
    builder.cut_chunk();
  }
  const TempDir dir;
  write_file(dir / "t.tacho", builder.finish());

  const LoadedTrace trace(dir / "t.tacho");
  CHECK(trace.outline().starts_with("!tick !later !tick !late !tick"));
  CHECK(trace.count(EventType::instant, "tick") == kChunks);
}

TEST_CASE("a tid that is given out again is another thread") {
  TraceBuilder builder;
  const auto first = builder.thread(9, "first");
  const auto second = builder.thread(9, "second");
  builder.begin(first, 10, "left open");
  const bool end_is_known = GENERATE(true, false);
  if (end_is_known) builder.end_thread(first, 20);
  builder.begin(second, 30, "work");
  builder.end(second, 40);
  const TempDir dir;
  write_file(dir / "t.tacho", builder.finish());

  const LoadedTrace trace(dir / "t.tacho");
  CHECK(trace.outline() == "+left open +work -work");
  CHECK(trace.thread_names == std::map<std::uint64_t, std::string>{{0, "first"}, {1, "second"}});
  CHECK(trace.all(EventType::thread_exit).size() == 1);
}

TEST_CASE("the checksum is zlib's") {
  CHECK(crc32(as_bytes("123456789")) == 0xcbf43926);
  CHECK(crc32(as_bytes("The quick brown fox jumps over the lazy dog")) == 0x414fa339);
}

}  // namespace tacho::test
