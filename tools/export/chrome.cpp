// Chrome's Trace Event Format, an event a line. It has no way to give thread states.
#include <cmath>
#include <utility>

#include "tools/export/exporters.hpp"
#include "tools/export/timeline_builder.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

class ChromeTimeline : public Timeline {
 public:
  explicit ChromeTimeline(Output& out) : out_(out) {}

  void describe(const Track& track) override {
    if (track.name.empty() || (track.kind != Track::Kind::process && track.kind != Track::Kind::thread)) return;
    const Argument name{"name", FieldType::string, 0, track.name};
    write('M', track, {0, track.kind == Track::Kind::process ? "process_name" : "thread_name", {&name, 1}});
  }

  void begin(const Track& track, const Mark& mark) override {
    write(track.kind == Track::Kind::thread ? 'B' : 'b', track, mark);
  }
  void end(const Track& track, const Mark& mark) override {
    write(track.kind == Track::Kind::thread ? 'E' : 'e', track, mark);
  }
  void instant(const Track& track, const Mark& mark) override {
    write(track.kind == Track::Kind::slices ? 'n' : 'i', track, mark);
  }

  void value(const Track& track, Nanos time, const Argument& value) override {
    Argument shown = value;
    shown.key = track.unit.empty() ? std::string_view("value") : track.unit;
    if (storage_of(shown.type) == FieldStorage::integer && shown.type != FieldType::signed_integer) {
      shown.type = FieldType::unsigned_integer;
    }
    // JSON has no NaN or infinity, and a viewer rejects a counter that is not a number.
    const bool number = storage_of(shown.type) == FieldStorage::integer ||
                        (storage_of(shown.type) == FieldStorage::fixed && std::isfinite(shown.as_double()));
    write(number ? 'C' : 'i', track, {time, track.name, {&shown, 1}});
  }

  [[nodiscard]] bool has_plain_tracks() const override { return false; }

  // Arrows join only the slices of threads.
  void flow(const Track& /*track*/, const Track& thread, const Mark& mark, Flow flow) override {
    write(static_cast<char>(flow.step), thread, mark, flow.id);
  }

 private:
  void write(char phase, const Track& track, const Mark& mark, std::uint64_t flow = 0) {
    if (!std::exchange(first_, false)) out_.write(',');
    const auto nanos = static_cast<int>(mark.time % kMicrosecond);
    const auto digit = [&](int place) { return static_cast<char>('0' + nanos / place % 10); };
    out_.write("\n{\"ph\":\"", phase, R"(","ts":)", mark.time / kMicrosecond, '.', digit(100), digit(10), digit(1),
               R"(,"pid":)", track.pid, R"(,"tid":)", track.kind == Track::Kind::thread ? track.tid : track.pid,
               R"(,"name":)");
    JsonWriter json(out_);
    json.value(mark.name);
    if (flow != 0) {
      out_.write(R"(,"cat":"flow","id":)", flow, R"(,"bp":"e")");
    } else if (track.kind == Track::Kind::slices) {
      out_.write(R"(,"cat":"tacho","id2":{"local":")", hex(track.id), "\"}");
    } else if (mark.site != nullptr && !mark.site->category.empty()) {
      json.member("cat", mark.site->category);
    }
    if (phase == 'i') json.member("s", track.kind == Track::Kind::thread ? "t" : "p");
    if (!mark.args.empty()) json.object("args", [&] { write_arguments(json, mark.args); });
    out_.write('}');
  }

  Output& out_;
  bool first_ = true;
};

}  // namespace

void export_chrome(Trace& trace, Output& out) {
  out.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  ChromeTimeline timeline(out);
  draw_trace(trace, timeline, out);
  out.write("\n]}\n");
}

}  // namespace tacho
