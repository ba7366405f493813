#include <algorithm>

#include "tools/output/values.hpp"
#include "tools/text/counter_report.hpp"
#include "tools/text/kernel_report.hpp"
#include "tools/text/report.hpp"
#include "tools/text/resources.hpp"
#include "tools/text/row_json.hpp"
#include "tools/text/stalls.hpp"
#include "tools/text/track_report.hpp"

namespace tacho {
namespace {

void write_name(JsonWriter& json, const Name& name, const std::string& label) {
  json.member("name", name.text);
  json.member("category", name.category);
  json.member("label", label);
}

class ReportWriter {
 public:
  ReportWriter(Output& out, const ReportView& view) : out_(out), json_(out), view_(view), report_(view.report) {}

  void write() {
    const Trace& trace = view_.input.trace();
    json_.object([&] {
      json_.member("start_ts", trace.span().from);
      json_.member("start_wall_time",
                   wall_time(trace.groups().size() > 1 ? &trace.recordings().front() : recording_at(trace.span().from),
                             trace.span().from));
      Nanos duration = 0;
      for (const RecordingGroup& group : trace.groups())
        duration = OffCpu::add_capped(duration, group.span.to - group.span.from);
      json_.member("duration_ns", duration);
      if (trace.has_several_files()) json_.member("recordings", trace.recordings().size());
      view_.input.write_caveats(json_);
      if (!view_.options.selection.empty()) json_.values("selection_notes", view_.notes_on_selection());
      write_scopes("scopes", report_.scopes, false);
      if (view_.options.tree && !view_.options.by_thread) write_scopes("tree", report_.tree, true);
      write_scopes("frames", report_.frames, false);
      write_tracks(json_, view_);
      write_list("counters", report_.counters, [&](const CounterRow& row) { write_counter(row); });
      write_list("instants", report_.instants, [&](const auto& entry) {
        write_name(json_, trace.names()[entry.first], trace.label(entry.first));
        json_.member("count", entry.second);
      });
      write_stall_rows(json_, trace, report_.stalls);
      write_resources(json_, view_);
      write_kernel_totals(json_, report_.kernel);
      write_list("threads", report_.threads, [&](const ThreadRow& thread) { write_thread(thread); });
    });
    json_.end_line();
  }

 private:
  template <class Rows, class Members>
  void write_list(std::string_view key, const Rows& rows, Members members) {
    json_.array(key, [&] {
      std::size_t written = 0;
      for (const auto& row : rows) {
        if (written++ == view_.most_rows) break;
        json_.object([&] { members(row); });
        out_.drain();
      }
    });
  }

  template <class Rows>
  void write_scopes(std::string_view key, const Rows& tree, bool nested) {
    write_list(key, view_.ordering.rows(tree, view_.most_rows), [&](const OrderedRow& row) {
      const RowGroup* group = find_group(report_.groups, row.name);
      const Name name = view_.input.trace().names()[group != nullptr ? group->name : row.name];
      write_name(json_, name, row.label());
      if (!view_.options.selection.by.empty()) write_group(json_, group, view_.options.selection.by);
      name.kind == NameKind::frame ? write_frame_bounds(json_, view_, row.name)
                                   : json_.member("track", view_.track_of(row.name));
      if (nested) json_.member("depth", row.depth);
      const void* const table = &tree;
      const bool has_kernel_figures = table == &report_.scopes && view_.options.selection.empty();
      write_stats(*row.stats, has_kernel_figures ? &report_.kernel.of_scope(row.name) : nullptr);
      if (table == &report_.scopes || table == &report_.frames) write_argument_figures(row.name);
    });
  }

  // The recording that was running at that time, or else the first. Null if the time may be that of several machines.
  [[nodiscard]] const Recording* recording_at(Nanos time) const {
    const Trace& trace = view_.input.trace();
    const Recording* found = nullptr;
    for (const Recording& each : trace.recordings()) {
      if (time < start_of(each) || time > end_of(each)) continue;
      if (found != nullptr && found->group != each.group && found->boot != each.boot) return nullptr;
      if (found == nullptr) found = &each;
    }
    return found == nullptr && trace.groups().size() == 1 ? &trace.recordings().front() : found;
  }

  [[nodiscard]] std::optional<std::string> wall_time(const Recording* recording, Nanos time) const {
    if (recording == nullptr || (!recording->described && !recording->first_event)) return std::nullopt;
    return show_date(wall_time_of(view_.input.trace(), *recording, time), DatePrecision::nanoseconds);
  }

  void write_argument_figures(NameId row) {
    for (const auto& entry : report_.measures.columns) {
      const MeasuredValues* values = entry.second.find(row);
      if (values == nullptr) continue;
      json_.object("arguments", [&] {
        json_.key(std::string_view(entry.first).substr(kArgumentPrefix.size())).object([&] {
          json_.member("count", values->count());
          write_in_unit(json_, "total", values->sum(), "");
          write_in_unit(json_, "mean", values->mean(), "");
          write_in_unit(json_, "min", values->at_rank(1).top, "");
          write_in_unit(json_, "max", values->at_rank(values->count()).top, "");
        });
      });
    }
  }

  // Only the flat list of scopes has the kernel's figures.
  void write_stats(const ScopeStats& stats, const KernelFigures* kernel) {
    json_.member("count", stats.count());
    json_.member("open", stats.details().open);
    json_.member("restored", stats.details().restored);
    json_.member("total_ns", stats.total);
    json_.member("self_ns", stats.self);
    json_.member("mean_ns", stats.mean());
    json_.member("min_ns", stats.percentile(0));
    json_.member("p50_ns", stats.percentile(50));
    json_.member("p90_ns", stats.percentile(90));
    json_.member("p99_ns", stats.percentile(99));
    json_.member("p999_ns", stats.percentile(99.9));
    json_.member("max_ns", stats.percentile(100));
    json_.member("max_ts", stats.count() > 0 ? std::optional(stats.longest_begin) : std::nullopt);
    json_.member("max_wall_time",
                 stats.count() > 0 ? wall_time(recording_at(stats.longest_begin), stats.longest_begin) : std::nullopt);
    json_.member("idle_ns", stats.details().off.idle);
    write_parts(parts_of(stats.total, stats.details().off, report_.known));
    json_.member("suspended_ns", stats.details().off.suspended);
    write_scope_counters(json_, report_.scope_counters, stats, [&] {
      if (kernel != nullptr) write_derived_totals(json_, report_.kernel, *kernel);
    });
    if (kernel != nullptr) return write_kernel_figures(json_, report_.kernel, *kernel);
    json_.object("samples", [] {});
  }

  void write_parts(const TimeParts& parts) {
    json_.member("running_ns", parts.running);
    json_.member("preempted_ns", parts.preempted);
    json_.member("blocked_ns", parts.blocked);
    json_.member("unknown_ns", parts.unknown);
    json_.member("off_cpu_ns",
                 parts.running ? std::optional(parts.preempted.value_or(0) + parts.blocked.value_or(0) + parts.off_cpu)
                               : std::nullopt);
    json_.member("estimated", parts.estimated);
    json_.member("page_faults", parts.page_faults);
    json_.member("major_faults", parts.major_faults);
  }

  void write_counter(const CounterRow& row) {
    const CounterStats& stats = row.stats;
    const auto write_figure = [&](std::string_view key, const std::optional<Argument>& value) {
      value ? write_value(json_.plain_key(key), *value) : json_.member(key, nullptr);
    };
    write_name(json_, row.name, row.label);
    json_.member("unit", row.name.variant);
    json_.member("count", stats.count);
    write_figure("min", stats.least);
    write_figure("mean", stats.mean());
    write_figure("max", stats.greatest);
    write_figure("last", stats.last);
    if (stats.additive) write_amount(json_.plain_key("total"), stats.sum);
  }

  void write_thread(const ThreadRow& thread) {
    const auto if_single = [&](auto value) { return thread.folded == 0 ? std::optional(value) : std::nullopt; };
    const TimeParts parts = thread.parts(report_.known);
    json_.member("name", if_single(thread.name));
    json_.member("pid", if_single(thread.pid));
    json_.member("tid", if_single(thread.tid));
    json_.member("thread", if_single(thread.serial));
    json_.member("threads", std::max<std::uint64_t>(thread.folded, 1));
    json_.member("scope_count", thread.scope_count);
    json_.member("total_ns",
                 parts.running.value_or(0) + parts.preempted.value_or(0) + parts.blocked.value_or(0) + parts.unknown);
    write_parts(parts);
    json_.member("preemptions", parts.blocked ? std::optional(thread.time.preemptions) : std::nullopt);
    json_.member("sleeps", parts.blocked ? std::optional(thread.time.sleeps) : std::nullopt);
    if (view_.options.by_thread)
      write_scopes(view_.options.tree ? "tree" : "scopes", thread.scopes, view_.options.tree);
  }

  Output& out_;
  JsonWriter json_;
  const ReportView& view_;
  const Summary& report_;
};

}  // namespace

void write_report_json(Output& out, const ReportView& view) { ReportWriter(out, view).write(); }

}  // namespace tacho
