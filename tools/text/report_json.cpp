#include <algorithm>

#include "tools/output/values.hpp"
#include "tools/text/counter_report.hpp"
#include "tools/text/kernel_report.hpp"
#include "tools/text/report.hpp"
#include "tools/text/resources.hpp"
#include "tools/text/stalls.hpp"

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
      json_.member("duration_ns", trace.span().to - trace.span().from);
      view_.input.write_caveats(json_);
      write_scopes("scopes", report_.scopes, false);
      if (view_.options.tree && !view_.options.by_thread) write_scopes("tree", report_.tree, true);
      write_scopes("frames", report_.frames, false);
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
    write_list(key, view_.ordering.rows(tree), [&](const OrderedRow& row) {
      const Name name = view_.input.trace().names()[row.name];
      write_name(json_, name, row.label());
      if (name.kind != NameKind::frame)
        json_.member("track", name.kind == NameKind::span ? std::optional(name.variant) : std::nullopt);
      if (nested) json_.member("depth", row.depth);
      write_stats(*row.stats,
                  static_cast<const void*>(&tree) == &report_.scopes ? &report_.kernel.of_scope(row.name) : nullptr);
    });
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
    json_.member("max_ns", stats.percentile(100));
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
