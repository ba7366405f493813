// What `report`, `explain` and the gates say of a GPU's work, on pipelines with exactly known times.
#include <deque>
#include <functional>
#include <random>

#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

// A game that computes, submits its passes, and waits for the frame that it submitted some frames ago. Times are in
// microseconds.
class MadePipeline : public MadeTrace {
 public:
  enum class Waiting { sleeps, spins, in_present };
  struct Work {
    Nanos cpu;
    Nanos shadows;
    Nanos lighting;
    int post_passes = 1;  // of 100 each
    Nanos loading = 0;    // blocked
  };

  MadePipeline() { known(1, 1'000'000'000); }

  void play(int frames, const std::function<Work(int frame)>& work_of) {
    for (int frame = 0; frame < frames; ++frame) {
      add({"frame", "main", {signed_value("n", frame)}});
      const Work work = work_of(frame);
      step("update", now + work.cpu, false);
      if (work.loading > 0) step("load", now + work.loading, true);
      submit(work);
      const Nanos ready = in_flight_.size() > frames_ahead ? in_flight_.front().back().range.to + 10 : 0;
      if (waiting != Waiting::in_present) step("wait", std::max(now + 5, ready), waiting == Waiting::sleeps);
      const Nanos shown = std::max(now + 5, ready);
      step("present", period == 0 ? shown : (shown / period + 1) * period, true, present_category);
      if (in_flight_.size() > frames_ahead) collect();
    }
    add({"frame_end", "main"});
    while (!in_flight_.empty() && collects_the_rest) collect();
  }

  void add(const Made& event) { builder.add(main, now * kMicrosecond, event); }
  void add_span(const std::string& track, const std::string& name, TimeRange range, std::vector<Value> more = {}) {
    more.insert(more.begin(), {string_value("track", track), signed_value("begin", range.from * kMicrosecond),
                               signed_value("end", range.to * kMicrosecond)});
    add({"span", name, more});
  }

  Json bounds(const Strings& options = {}) { return named(report(options)["frames"], "main")["bound_by"]; }
  Json worst() { return json_of(tacho("explain", {"--json"}))["slowest"].at(0); }
  Json worst_root() { return worst()["causes"].at(0)["root"]; }

  const Stream main = builder.thread(100, "main");
  Nanos now = 1000;
  std::size_t frames_ahead = 2;
  Waiting waiting = Waiting::sleeps;
  Nanos period = 0;  // of the display
  std::string present_category = "idle";
  bool collects_the_rest = true;

 private:
  struct Pass {
    std::string name;
    TimeRange range;
    std::uint64_t id;
  };

  void step(const std::string& name, Nanos until, bool is_blocked, const std::string& category = "") {
    if (is_blocked && until > now + 5) {
      sleeps(100, now + 1);
      runs(100, until - 1);
    }
    add({"begin", name, {}, category});
    builder.end(main, (now = until) * kMicrosecond);
  }

  void submit(const Work& work) {
    add({"begin", "render"});
    std::vector<Pass>& passes = in_flight_.emplace_back();
    const auto add_pass = [&](const std::string& name, Nanos duration) {
      add({"queue_submit", name, {unsigned_value("id", ++submissions_)}});
      const Nanos begin = std::max(now + 20, busy_until_);
      passes.push_back({name, {begin, busy_until_ = begin + duration}, submissions_});
    };
    add_pass("shadows", work.shadows);
    add_pass("lighting", work.lighting);
    for (int pass = 0; pass < work.post_passes; ++pass) add_pass("post", 100);
    builder.end(main, (now += 10) * kMicrosecond);
  }

  void collect() {
    now = std::max(now, in_flight_.front().back().range.to);
    for (const Pass& pass : in_flight_.front())
      add_span("gpu", pass.name, pass.range, {unsigned_value("#submission", pass.id), signed_value("lights", 3)});
    in_flight_.pop_front();
  }

  std::deque<std::vector<Pass>> in_flight_;
  Nanos busy_until_ = 0;
  std::uint64_t submissions_ = 0;
};

using Waiting = MadePipeline::Waiting;

}  // namespace

TEST_CASE_METHOD(MadePipeline, "report: frames are bound by the side that they wait for, however they wait") {
  frames_ahead = GENERATE(0, 1, 2, 3);
  waiting = GENERATE(Waiting::sleeps, Waiting::spins, Waiting::in_present);
  CAPTURE(frames_ahead, waiting);
  play(100, [](int frame) { return frame < 40 ? Work{12'000, 2000, 3000} : Work{3000, 4000, 9000}; });
  const Json found = bounds();
  // The first frames of a slower GPU only fill the pipeline.
  CHECK(found["gpu"] >= 60 - 2 * frames_ahead);
  CHECK(found["gpu"] <= 60);
  CHECK(found["cpu"].get<int>() + found["pacing"].get<int>() + found["gpu"].get<int>() == 100);
  CHECK(found["pacing"] == 0);
}

TEST_CASE_METHOD(MadePipeline, "report: a frame that misses the display is bound by the side that was late") {
  period = 16'000;
  frames_ahead = 1;
  waiting = Waiting::in_present;
  play(100, [](int frame) { return Work{frame == 30 ? 20'000 : 4000, frame == 60 ? 40'000 : 2000, 3000}; });
  check_members(bounds(), R"({"cpu": 1, "gpu": 1, "pacing": 98, "unknown": 0, "pacing_unmarked": 0})");
  CHECK(contains(tacho("report").out, "98 (98%)"));
  check_members(bounds({"--where", "n<50"}), R"({"cpu": 1, "gpu": 0, "pacing": 49})");
}

TEST_CASE_METHOD(MadePipeline, "report: a new pace is no missed one") {
  play(100, [&](int frame) {
    period = frame < 30 ? 6944 : 16'667;
    return frame < 30 ? Work{1000, 200, 200} : Work{8000, 2000, 1000};
  });
  CHECK(bounds()["pacing"] >= 98);
}

TEST_CASE_METHOD(MadePipeline, "report: a thread that never waits is not bound by a GPU that is nearly as busy") {
  play(100, [](int frame) { return Work{20'000 + 7 * frame, 100, 100, 186}; });
  CHECK(bounds()["gpu"] == 0);
}

TEST_CASE_METHOD(MadePipeline, "report: a sleep that evens out the frames is pacing, and any other is not") {
  present_category = "";
  period = GENERATE(16'000, 0);
  play(100, [&](int frame) { return Work{2000 + 300 * (frame % 7), 1000, 1000, 1, period == 0 ? 9000 : 0}; });
  const Json found = bounds();
  CHECK(found[period != 0 ? "pacing_unmarked" : "cpu_blocked"] >= 90);
  CHECK(found["gpu"] == 0);
}

TEST_CASE_METHOD(MadePipeline, "report: without the GPU's times a frame has no verdict") {
  SECTION("no track") {
    add({"frame", "main"});
    now += 1000;
    add({"frame", "main"});
    CHECK(bounds().is_null());
    CHECK(report()["tracks"].empty());
  }
  SECTION("never collected, or dropped") {
    collects_the_rest = false;
    play(20, [&](int frame) {
      if (frame == 5) add({"queue_drop", "gpu", {string_value("reason", "no_slot")}});
      return Work{10'000, 1000, 1000};
    });
    check_members(bounds(), R"({"cpu": 13, "unknown": 7})");
    check_members(report()["tracks"].at(0), R"({"dropped": 1, "dropped_by_reason": {"no_slot": 1}})");
    CHECK(contains(tacho("report").out, "its queue was full"));
  }
}

TEST_CASE_METHOD(MadePipeline, "report: a long job on another queue does not make frames GPU-bound") {
  period = 16'000;
  play(100, [](int) { return Work{4000, 1000, 1000}; });
  add_span("compute", "bake", {1000, now + 50'000});
  check_members(bounds(), R"({"cpu": 0, "gpu": 0})");
}

TEST_CASE_METHOD(MadePipeline, "report: nested spans in any order count once in the busy time, and apart from scopes") {
  // More spans than are held at once.
  constexpr Nanos kFrames = 14'000;
  std::mt19937 random(1);
  for (Nanos frame = 0; frame < kFrames; ++frame) {
    const Nanos at = 1000 + 100 * frame;
    std::vector<std::pair<std::string, TimeRange>> spans = {
        {"scene", {at, at + 60}}, {"shadows", {at, at + 30}}, {"lighting", {at + 20, at + 50}}};
    std::shuffle(spans.begin(), spans.end(), random);
    now = at + 100;
    for (const auto& [name, range] : spans) add_span("gpu", name, range);
  }
  add_span("copy", "scene", {1000, 1010});
  const Json all = report();
  check_members(named(all["tracks"], "gpu"), R"({"spans": 42000, "busy_ns": 840000000, "partial": false})");
  check_members(row_with(all["scopes"], "label", "scene@gpu"), R"({"total_ns": 840000000, "self_ns": 140000000})");
  check_members(row_with(all["scopes"], "label", "scene@copy"), R"({"self_ns": 10000, "track": "copy"})");
  CHECK(named(report({"--from", "990us", "--to", "1180us"})["tracks"], "gpu")["busy_ns"] == 120'000);
  const std::string text = tacho("report").out;
  CHECK(contains(text, "Pass on gpu"));
  CHECK_FALSE(contains(text, "Scope "));
}

TEST_CASE_METHOD(MadePipeline,
                 "explain follows a wait to the pass that ran long, with any number of frames in flight") {
  frames_ahead = GENERATE(0, 1, 2, 3);
  waiting = GENERATE(Waiting::sleeps, Waiting::spins, Waiting::in_present);
  period = GENERATE(0, 16'000);
  CAPTURE(frames_ahead, waiting, period);
  play(100, [](int frame) { return Work{4000, frame == 60 ? 120'000 : 2000, 5000, 8}; });
  const Json root = worst_root();
  check_members(root, R"({"scope": "shadows", "kind": "gpu", "thread_name": "gpu", "inferred": true})");
  CHECK(root["args"] == Json::parse(R"({"lights": 3})"));
  check_members(root["submitted"], R"({"scope": "render", "thread_name": "main"})");
}

TEST_CASE_METHOD(MadePipeline, "explain finds a pass that ended before the wait for its backlog began") {
  waiting = GENERATE(Waiting::sleeps, Waiting::in_present);
  play(100, [](int frame) { return Work{10'000, frame == 60 ? 19'000 : 500, 9000}; });
  check_members(worst_root(), R"({"scope": "shadows", "kind": "gpu"})");
}

TEST_CASE_METHOD(MadePipeline, "explain follows a wait for the display that is in no idle scope to the late pass") {
  waiting = Waiting::in_present;
  present_category = "";
  period = 16'000;
  frames_ahead = 0;
  play(100, [](int frame) { return Work{4000, frame == 60 ? 45'000 : 2000, 3000}; });
  check_members(worst_root(), R"({"scope": "shadows", "kind": "gpu"})");
}

TEST_CASE_METHOD(MadePipeline, "explain finds the pass on a second queue that the awaited one stood still for") {
  for (int frame = 0; frame <= 100; ++frame) {
    add({"frame", "main"});
    const Nanos culled = now + (frame == 60 ? 40'000 : 2000);
    const Nanos begin = now;
    sleeps(100, begin + 1);
    runs(100, culled + 8009);
    scope(main, begin, now = culled + 8010, "wait");
    add_span("compute", "culling", {begin + 10, culled});
    add_span("graphics", "forward", {culled, culled + 8000});
  }
  check_members(worst_root(), R"({"scope": "culling", "thread_name": "compute"})");
}

TEST_CASE_METHOD(MadePipeline, "explain blames a pass that ran more often") {
  play(100, [](int frame) { return Work{4000, 2000, 5000, frame == 60 ? 400 : 8}; });
  check_members(worst_root(), R"({"scope": "post", "kind": "gpu"})");
}

TEST_CASE_METHOD(MadePipeline, "explain does not blame a GPU that only works off its queue during a hitch on the CPU") {
  frames_ahead = 3;
  const bool blocks = GENERATE(false, true);
  // The hitch ends just after one of the GPU's many short passes.
  play(100, [&](int frame) {
    return Work{frame == 60 && !blocks ? 29'020 : 1000, 1000, 7000, 20, frame == 60 && blocks ? 28'020 : 0};
  });
  CHECK(worst_root()["scope"] == (blocks ? "load" : "update"));
}

TEST_CASE_METHOD(MadePipeline, "explain reports a GPU that stays slow as a phase, though the frames wait in idle") {
  waiting = Waiting::in_present;
  period = 16'000;
  play(300, [](int frame) { return Work{4000, 2000, frame >= 200 ? 40'000 : 5000}; });
  const Json phases = json_of(tacho("explain", {"--json"}))["phases"];
  check_members(phases.at(0)["causes"].at(0)["root"], R"({"scope": "lighting", "kind": "gpu"})");
}

TEST_CASE_METHOD(MadePipeline, "explain finds spans that are recorded seconds after their work") {
  std::vector<TimeRange> kernels;
  for (int frame = 0; frame <= 400; ++frame) {
    add({"frame", "main"});
    kernels.push_back({now + 10, now + (frame == 50 ? 60'000 : 10'000)});
    scope(main, now, kernels.back().to + 10, "synchronize");
    now = kernels.back().to + 20;
    builder.cut_chunk();
  }
  for (const TimeRange kernel : kernels) add_span("gpu", "matmul", kernel);
  check_members(worst_root(), R"({"scope": "matmul", "kind": "gpu"})");
}

TEST_CASE_METHOD(MadePipeline, "check judges a pass's time, and its self time without the passes inside it") {
  now = 100'000;
  add_span("gpu", "shadows", {1000, 4000});
  add_span("gpu", "scene", {1000, 5000});
  const auto status_of = [&](const std::string& budget) { return tacho("check", {"--budget", budget}).status; };
  CHECK(status_of("shadows@gpu:max=4ms") == 0);
  CHECK(status_of("shadows@gpu:max=2ms") == 1);
  CHECK(status_of("scene:self.max=2ms") == 0);
}

}  // namespace tacho::test
