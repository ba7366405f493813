// Holds the fast ways to read a trace (runs of scopes, many threads, skipped segments) to the plain sequential one.
#include <random>
#include <set>
#include <sstream>

#include "analysis/gates/run.hpp"
#include "analysis/summary/summary.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/trace_builder.hpp"

namespace tacho::test {
namespace {

// A program of several threads, with long stretches of plain scopes and every kind of event that interrupts them.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed), has_switches_(chance(2)), has_readings_(chance(2)) {
    if (has_readings_) builder_.about({"thread_times", "split", "0"});
    for (std::uint32_t tid = 1; tid <= 3; ++tid) threads_.push_back({builder_.thread(tid), tid});
    const bool has_links = chance(2);
    const bool has_fibers = chance(4);
    for (int chunk = 0; chunk < 30; ++chunk) {
      const Nanos until = now_ + 1'000'000;
      if (has_switches_ && !chance(10))
        builder_.add(collector_, now_, {"switches_known", "", {unsigned_value("until", until)}});
      const bool links_here = has_links && chance(4);
      while (now_ < until - 1000) {
        Worker& thread = threads_[random_() % threads_.size()];
        if (chance(2000)) switch_cpu(thread);
        if (!thread.on_cpu && chance(20)) switch_cpu(thread);
        if (!thread.on_cpu) continue;
        if (chance(300)) builder_.add(thread.stream, tick(), {"frame", "main"});
        if (links_here && chance(100)) link(thread);
        if (has_fibers && chance(200)) switch_fiber(thread);
        step(thread);
      }
      now_ = until;
      builder_.cut_chunk();
    }
  }

  std::string finish() { return builder_.finish(); }
  [[nodiscard]] Nanos end() const { return now_; }

 private:
  struct Worker {
    TraceBuilder::Stream stream;
    std::uint32_t tid;
    std::size_t depth = 0;
    bool on_cpu = true;
    Nanos left_cpu = 0;
    std::optional<std::size_t> fiber_base = {};
  };

  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  Nanos tick() { return now_ += static_cast<Nanos>(1 + random_() % 400); }

  void step(Worker& thread) {
    if (thread.depth > thread.fiber_base.value_or(0) && (thread.depth > 6 || chance(2))) {
      builder_.end(thread.stream, tick());
      --thread.depth;
    } else {
      // Some names recur at several depths.
      const std::string name = chance(8) ? "any" : "at " + std::to_string(thread.depth);
      builder_.add(
          thread.stream, tick(),
          {.type = "begin", .name = name, .values = {unsigned_value("size", now_ % 5)}, .dynamic = chance(50)});
      ++thread.depth;
    }
  }

  void switch_cpu(Worker& thread) {
    thread.on_cpu = !thread.on_cpu;
    if (has_switches_)
      builder_.add(collector_, tick(),
                   {thread.on_cpu ? "switch_in" : "switch_out",
                    "",
                    {unsigned_value("tid", thread.tid), bool_value("preempted", true)}});
    if (thread.on_cpu && has_readings_)
      builder_.add(thread.stream, tick(),
                   {"thread_usage",
                    "",
                    {unsigned_value("preempted_ns", now_ - thread.left_cpu), unsigned_value("preemptions", 1)}});
    thread.left_cpu = now_;
  }

  void link(Worker& thread) {
    constexpr std::array kTypes = {"async_begin",   "async_end",  "async_scope", "lock_acquired",
                                   "lock_released", "flow_begin", "flow_end"};
    const std::string type = kTypes.at(random_() % kTypes.size());
    builder_.add(thread.stream, tick(), {type, "link", {unsigned_value("id", random_() % 3)}});
    if (type == "async_scope") ++thread.depth;
  }

  // Each thread has a fiber of its own, whose scopes pile up.
  void switch_fiber(Worker& thread) {
    if (!thread.fiber_base) {
      builder_.add(thread.stream, tick(), {"fiber_enter", "", {unsigned_value("id", thread.tid)}});
      thread.fiber_base = thread.depth;
      while (chance(2)) builder_.add(thread.stream, tick(), {"fiber_end"});
      return;
    }
    const std::size_t scopes = thread.depth - *thread.fiber_base;
    builder_.add(thread.stream, tick(),
                 {"fiber_leave", "", {unsigned_value("id", thread.tid), unsigned_value("scopes", scopes)}});
    for (; thread.depth > *thread.fiber_base; --thread.depth) builder_.end(thread.stream, now_);
    thread.fiber_base.reset();
  }

  std::mt19937 random_;
  bool has_switches_;
  bool has_readings_;
  TraceBuilder builder_;
  TraceBuilder::Stream collector_ = builder_.collector();
  std::vector<Worker> threads_;
  Nanos now_ = 1000;
};

std::ostream& operator<<(std::ostream& out, const OffCpu& off) {
  return out << " off " << off.preempted << ' ' << off.blocked << ' ' << off.unknown << ' ' << off.suspended;
}

std::ostream& operator<<(std::ostream& out, const ScopeStats& stats) {
  out << stats.count() << '+' << stats.details().open << " total " << stats.total << " self " << stats.self << " mean "
      << stats.mean().value_or(0) << " longest at " << stats.longest_begin << stats.details().off;
  for (const double percent : {0.0, 50.0, 99.0, 100.0}) out << ' ' << stats.percentile(percent).value_or(0);
  return out;
}

std::set<std::string> figures_of(const std::string& path, std::size_t threads, const SummaryOptions& options) {
  Trace trace(path, {}, threads);
  const Summary summary = summarise(trace, options);
  std::set<std::string> lines;
  const auto add = [&](const auto&... parts) {
    std::ostringstream line;
    ((line << parts << ' '), ...);
    lines.insert(line.str());
  };
  for (const ScopeTable* table : {&summary.scopes, &summary.frames}) {
    for (const NameId name : table->names()) add(trace.label(name), *table->find(name));
  }
  for (const auto& [measure, column] : summary.measures.columns) {
    for (NameId name = 0; name < column.rows.size(); ++name) {
      const MeasuredValues* values = column.find(name);
      if (values == nullptr) continue;
      add(measure, trace.label(name), values->count(), static_cast<Nanos>(values->sum() - values->repeated()),
          static_cast<Nanos>(values->at_rank(values->count() / 2).top), static_cast<Nanos>(values->last()));
    }
  }
  std::vector<std::string> paths;
  for (const auto& node : summary.tree.nodes()) {
    paths.push_back((node.parent < paths.size() ? paths[node.parent] : "") + "/" + trace.label(node.name));
    if (node.value.count() > 0) add(paths.back(), node.value);
  }
  for (const ThreadRow& row : summary.threads) add("thread", row.tid, row.scope_count, row.time.time, row.time.off);
  for (const auto& [name, lock] : summary.locks) add("lock", lock.acquired, lock.holds);
  for (const auto& [name, flow] : summary.flows) add("flow", flow);
  return lines;
}

std::string lines_only_in(const std::set<std::string>& lines, const std::set<std::string>& others) {
  std::string text;
  for (const std::string& line : lines) text += others.contains(line) ? "" : line + "\n";
  return text;
}

}  // namespace

TEST_CASE("a summary is the same in runs on any number of threads as scope by scope on one") {
  const TempDir dir;
  for (unsigned seed = 1; seed <= 16; ++seed) {
    RandomProgram program(seed);
    write_file(dir / "t.tacho", program.finish());
    for (const TimeRange range : {TimeRange(), TimeRange{program.end() / 4 * 3, program.end() / 8 * 7}}) {
      SummaryOptions options{.range = range, .tree = seed % 3 == 0, .scope_by_scope = true};
      if (seed % 2 == 0)
        options.measures = {.names = {"time", "self", "busy", "running", "preempted", "size"}, .for_gates = true};
      const auto expected = figures_of(dir / "t.tacho", 1, options);
      options.scope_by_scope = false;
      REQUIRE(expected.size() > 8);
      for (const std::size_t threads : {1, 5}) {
        CAPTURE(seed, range.from, threads);
        const auto fast = figures_of(dir / "t.tacho", threads, options);
        CHECK(lines_only_in(fast, expected) == lines_only_in(expected, fast));
      }
    }
  }
}

TEST_CASE("a condition that every scope meets changes no scope's row") {
  const TempDir dir;
  const auto scope_rows = [&](const SummaryOptions& options, std::size_t threads) {
    std::set<std::string> lines = figures_of(dir / "t.tacho", threads, options);
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("a"); });
    return lines;
  };
  for (unsigned seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    write_file(dir / "t.tacho", RandomProgram(seed).finish());
    SummaryOptions selected;
    selected.selection.where.add("size>=0");
    const auto expected = scope_rows({}, 1);
    const auto actual = scope_rows(selected, 3);
    REQUIRE(expected.size() > 4);
    CHECK(lines_only_in(actual, expected) == lines_only_in(expected, actual));
  }
}

TEST_CASE("the unpreempted times that diff derives from the durations are those that are measured one by one") {
  const TempDir dir;
  int differing_rows = 0;
  for (unsigned seed = 1; seed <= 6; ++seed) {
    write_file(dir / "t.tacho", RandomProgram(seed).finish());
    Trace trace(dir / "t.tacho");
    SubjectNames names;
    const Run derived(trace, "", {}, names);
    const Run measured(trace, "", {.warmup = {}, .measures = {"unpreempted"}}, names);
    for (SubjectId id = 0; id < names.size(); ++id) {
      if (!measured.measure(id, kUnpreempted)) continue;
      const auto value = [&](const Run& run, std::string_view measure, const char* statistic) {
        return static_cast<double>(run.measure(id, measure)->estimate(*Statistic::parse(statistic))->value);
      };
      CAPTURE(seed, names.label(id));
      for (const char* statistic : {"count", "total"})
        CHECK(value(derived, kUnpreempted, statistic) == value(measured, kUnpreempted, statistic));
      for (const char* statistic : {"p50", "p99", "max"})
        CHECK(value(derived, kUnpreempted, statistic) ==
              Approx(value(measured, kUnpreempted, statistic)).epsilon(0.008));
      differing_rows += value(derived, kUnpreempted, "total") < value(derived, kTime, "total") ? 1 : 0;
    }
  }
  CHECK(differing_rows > 0);
}

TEST_CASE("percentiles are never too low, within 0.8%, and do not depend on how values were merged") {
  std::mt19937_64 random(7);
  for (const std::size_t count : {1, 2, 256, 257, 200'000}) {
    std::vector<Nanos> values(count);
    Distribution<Nanos> whole;
    std::array<Distribution<Nanos>, 3> parts;
    Distribution<Number> reals;
    for (Nanos& value : values) {
      value = random() % 2 == 0 ? 1000 : static_cast<Nanos>(random() >> (2 + random() % 62));
      whole.add(value);
      parts.at(random() % 100 == 0 ? 0 : 1 + random() % 2).add(value);
      reals.add(-static_cast<Number>(value) / 8);
    }
    parts[0].merge(parts[1]);
    parts[0].merge(parts[2]);
    std::ranges::sort(values);
    for (const double percent : {0.0, 1.0, 50.0, 90.0, 99.9, 100.0}) {
      const std::uint64_t rank = std::max<std::uint64_t>(nearest_rank(percent, whole.count()), 1);
      const Nanos exact = values[rank - 1];
      CHECK(whole.percentile(percent) == parts[0].percentile(percent));
      CHECK(whole.percentile(percent) >= exact);
      CHECK(whole.percentile(percent) - exact <= (count <= 256 ? 0 : exact / 128));
      const auto mirrored = reals.at_rank(count + 1 - rank);
      CHECK((mirrored.bottom <= -static_cast<Number>(exact) / 8 && -static_cast<Number>(exact) / 8 <= mirrored.top));
    }
  }
}

}  // namespace tacho::test
