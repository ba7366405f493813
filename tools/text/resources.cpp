#include "tools/text/resources.hpp"

#include "analysis/summary/largest.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/table.hpp"

namespace tacho {
namespace {

constexpr std::size_t kScopesOfAPool = 5;

auto locks_of(const ReportView& view) {
  return largest(view.report.locks, view.most_rows,
                 [](const LockStats& lock) { return std::pair(lock.waits.total, lock.holds.total); });
}
auto holders_of(const LockStats& lock, std::size_t most) { return largest(lock.waited_behind, most, std::identity()); }
auto flows_of(const ReportView& view) {
  return largest(view.report.flows, view.most_rows, [](const ScopeStats& flow) { return flow.total; });
}
template <class Map>
auto by_bytes(const Map& map, std::size_t most) {
  return largest(map, most, [](const PoolUse& use) { return use.bytes; });
}

std::string show_scope(const ReportView& view, std::optional<NameId> name) {
  return name ? label(view.input.trace().label(*name)) : "(no scope)";
}

void write_durations(JsonWriter& json, const std::string& prefix, const ScopeStats& stats) {
  json.member(prefix + "total_ns", stats.total);
  json.member(prefix + "p50_ns", stats.percentile(50));
  json.member(prefix + "p99_ns", stats.percentile(99));
  json.member(prefix + "max_ns", stats.percentile(100));
}

// Writes an object for each row, with its name under `name_key`.
template <class Rows, class Members>
void write_rows(JsonWriter& json, const ReportView& view, std::string_view key, std::string_view name_key,
                const Rows& rows, Members members) {
  json.array(key, [&] {
    for (const auto* row : rows) {
      json.object([&] {
        const Trace& trace = view.input.trace();
        const std::optional<NameId> name = row->first;
        json.member(name_key, name ? std::optional(trace.name(*name)) : std::nullopt);
        // A scope is only referred to here, and its own row has the details.
        const bool is_own_row = name && trace.names()[*name].kind > NameKind::span;
        if (is_own_row || (name && trace.label(*name) != trace.name(*name))) {
          json.member("category", trace.names()[*name].category);
          json.member("label", trace.label(*name));
        }
        members(row->second);
      });
    }
  });
}

void print_locks(Output& out, const ReportView& view) {
  Table table({"Lock", "Taken", "Waits", "Gave up", "Waited", "Wait p99", "Wait max", "Held", "Hold p99", "Hold max",
               "Mostly behind"});
  for (const auto* row : locks_of(view)) {
    const LockStats& lock = row->second;
    const auto holders = holders_of(lock, 1);
    table.add({show_scope(view, row->first), show_count(lock.acquired), show_count(lock.waits.count()),
               lock.gave_up > 0 ? show_count(lock.gave_up) : "",
               lock.waits.count() > 0 ? show_duration(lock.waits.total) : "0", show_duration(lock.waits.percentile(99)),
               show_duration(lock.waits.percentile(100)),
               lock.holds.count() > 0 ? show_duration(lock.holds.total) : "-", show_duration(lock.holds.percentile(99)),
               show_duration(lock.holds.percentile(100)),
               holders.empty() ? "" : show_scope(view, holders.front()->first)});
  }
  table.print(out);
}

void print_pools(Output& out, const ReportView& view) {
  Table table({"Pool, and scope", "Allocations", "Allocated", "Live", "Peak", "Frees", "Unmatched frees"});
  bool all_known = true;
  for (const auto* row : by_bytes(view.report.pools, view.most_rows)) {
    const PoolStats& pool = row->second;
    all_known &= pool.live_is_known;
    const auto if_known = [&](std::uint64_t bytes) { return pool.live_is_known ? show_size(bytes) : "-"; };
    table.add({show_scope(view, row->first), show_count(pool.allocations), show_size(pool.bytes),
               if_known(pool.live_bytes), if_known(pool.peak_bytes), show_count(pool.frees),
               pool.unmatched_frees > 0 ? show_count(pool.unmatched_frees) : ""});
    for (const auto* scope : by_bytes(pool.scopes, view.most_rows == SIZE_MAX ? SIZE_MAX : kScopesOfAPool)) {
      const PoolUse& use = scope->second;
      table.add({"  " + show_scope(view, scope->first), show_count(use.allocations), show_size(use.bytes),
                 if_known(use.live_bytes)});
    }
  }
  table.print(out);
  if (!all_known) out.write("Live and peak bytes are unknown, since the trace lacks some of the recording's events.\n");
}

}  // namespace

void print_resources(Output& out, const ReportView& view) {
  print_locks(out, view);
  print_pools(out, view);
  Table table({"Flow", "Count", "Open", "p50", "p99", "Max"});
  for (const auto* row : flows_of(view)) {
    const ScopeStats& flow = row->second;
    table.add({show_scope(view, row->first), show_count(flow.count()),
               flow.details().open > 0 ? show_count(flow.details().open) : "", show_duration(flow.percentile(50)),
               show_duration(flow.percentile(99)), show_duration(flow.percentile(100))});
  }
  table.print(out);
}

void write_resources(JsonWriter& json, const ReportView& view) {
  write_rows(json, view, "locks", "name", locks_of(view), [&](const LockStats& lock) {
    json.member("count", lock.acquired);
    json.member("contended", lock.waits.count());
    json.member("gave_up", lock.gave_up);
    write_durations(json, "wait_", lock.waits);
    write_durations(json, "hold_", lock.holds);
    write_rows(json, view, "behind", "scope", holders_of(lock, view.most_rows),
               [&](Nanos waited) { json.member("wait_ns", waited); });
  });
  write_rows(json, view, "pools", "name", by_bytes(view.report.pools, view.most_rows), [&](const PoolStats& pool) {
    const auto if_known = [&](auto figure) { return pool.live_is_known ? std::optional(figure) : std::nullopt; };
    const auto write_use = [&](const PoolUse& use) {
      json.member("allocations", use.allocations);
      json.member("allocated_bytes", use.bytes);
      json.member("live_bytes", if_known(use.live_bytes));
    };
    write_use(pool);
    json.member("live_allocations", if_known(pool.live_allocations));
    json.member("peak_bytes", if_known(pool.peak_bytes));
    json.member("peak_ts", pool.peak_bytes > 0 ? if_known(pool.peak_time) : std::nullopt);
    json.member("frees", pool.frees);
    json.member("unmatched_frees", pool.unmatched_frees);
    write_rows(json, view, "scopes", "name", by_bytes(pool.scopes, view.most_rows), write_use);
  });
  write_rows(json, view, "flows", "name", flows_of(view), [&](const ScopeStats& flow) {
    json.member("count", flow.count());
    json.member("open", flow.details().open);
    write_durations(json, "", flow);
  });
}

}  // namespace tacho
