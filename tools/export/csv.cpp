// CSV as in RFC 4180, with a row for each scope, in the order in which they ended.
#include "analysis/model/scope_arguments.hpp"
#include "analysis/summary/scope_stats.hpp"
#include "analysis/wording/text.hpp"
#include "tools/export/by_site.hpp"
#include "tools/export/exporters.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

constexpr std::string_view kHeader =
    "name,category,pid,tid,thread,thread_name,depth,ts,duration_ns,self_ns,running_ns,preempted_ns,blocked_ns,"
    "suspended_ns,unknown_ns,file,line,counters,args,kind\n";

// Spreadsheets in some countries split at semicolons, so those are quoted too.
constexpr PrintableAscii kNeedNoQuotes(",;\"");
constexpr PrintableAscii kStartNoFormula("=+-@ ");

bool looks_like_formula(std::string_view text) {
  if (kStartNoFormula.has_all(text.substr(0, 1))) return false;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return text.starts_with('\t') || text.starts_with('\r') ||
         (first != std::string_view::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos);
}

void write_cell(TextBuffer& out, std::string_view bytes, bool for_terminal) {
  if (kNeedNoQuotes.has_all(bytes) && !looks_like_formula(bytes)) return out.write(bytes, ',');
  std::string repaired;
  std::string_view text = bytes;
  if (!kPrintableAscii.has_all(bytes)) {
    for (const char byte : for_terminal ? printable(bytes) : valid_utf8(bytes))
      byte == '\0' ? repaired += "\\x00" : repaired += byte;
    text = repaired;
  }
  const bool quoted = text.find('"') != std::string::npos || text.find_first_of(",;\t\r\n") != std::string::npos;
  if (quoted) out.write('"');
  if (looks_like_formula(text)) out.write('\'');
  out.write_in_place(2 * text.size(), [&](char* at) {
    for (const char byte : text) {
      at[0] = at[1] = byte;
      at += byte == '"' ? 2 : 1;
    }
    return at;
  });
  quoted ? out.write("\",") : out.write(',');
}

std::string_view row_kind(const Site& site) {
  if (site.type == EventType::begin) return site.has_id ? "work" : "scope";
  return site.type == EventType::span ? "span" : "async";
}

class CsvRows : public ScopeVisitor {
 public:
  CsvRows(const ScopeWalker& walker, Output& out) : reader_(walker.reader()), walker_(walker), out_(out) {}

  void finished(const Thread& thread, const Scope& scope) override {
    write_row(scope, Origin(thread), thread.name, true);
  }

  void unfinished(const Thread& thread, const Scope& scope, Nanos /*last_seen*/) override {
    write_row(scope, Origin(thread), thread.name, false);
  }

  void loose(const LooseScope& scope) override {
    const Thread* thread = reader_.find_thread(*scope.origin.recording, scope.origin.tid);
    const bool is_alive = thread != nullptr && thread->serial == scope.origin.serial;
    const auto ended = span_threads_.find(scope.origin.serial);
    const std::string_view name = is_alive                       ? std::string_view(thread->name)
                                  : ended != span_threads_.end() ? std::string_view(ended->second)
                                                                 : "";
    write_row(scope, scope.origin, name, scope.finished);
  }

  // A span on a track may be delivered after its thread has ended.
  void other(const Event& event, const ThreadClock* /*clock*/) override {
    if (event.type == EventType::span && event.thread != nullptr)
      span_threads_[event.thread->serial] = event.thread->name;
  }

 private:
  struct SiteCells {
    std::string category;
    std::string place;
  };

  SiteCells cells_of(const Site& site) const {
    TextBuffer category;
    TextBuffer place;
    write_cell(category, site.category, out_.is_terminal());
    write_cell(place, site.file, out_.is_terminal());
    site.file.empty() ? place.write(',') : place.write(site.line, ',');
    return {std::string(category.text()), std::string(place.text())};
  }

  void write_row(const Scope& scope, const Origin& origin, std::string_view thread_name, bool finished) {
    const SiteCells& site = sites_.get(*scope.site, [&] { return cells_of(*scope.site); });
    write_cell(out_, reader_.trace().name(scope.name), out_.is_terminal());
    out_.write(site.category, origin.recording->pid, ',', origin.tid, ',', origin.serial, ',');
    write_cell(out_, thread_name, out_.is_terminal());
    out_.write(scope.depth, ',', scope.begin, ',');
    finished ? write_times(scope) : out_.write(",,,,,,,");
    out_.write(site.place);
    write_object(scope.gains, [&](JsonWriter& json, std::span<const CounterGain> gains) {
      for (const CounterGain& gain : gains) json.key(walker_.counters()[gain.counter]).value(gain.amount);
    });
    write_object(scope.args, write_arguments);
    out_.write(row_kind(*scope.site), '\n');
    out_.drain();
  }

  void write_times(const Scope& scope) {
    const TimeParts parts = parts_of(scope.duration, scope.off, walker_.known_states());
    out_.write(scope.duration, ',', scope.self, ',');
    for (const std::optional<Nanos>* time : {&parts.running, &parts.preempted, &parts.blocked})
      *time ? out_.write(**time, ',') : out_.write(',');
    out_.write(parts.suspended, ',', parts.unknown, ',');
  }

  // A cell that holds a JSON object, or nothing if that has no members.
  template <class Member, class Write>
  void write_object(std::span<const Member> members, Write write_members) {
    if (members.empty()) return out_.write(',');
    cell_.clear();
    JsonWriter json(cell_);
    json.object([&] { write_members(json, members); });
    write_cell(out_, cell_.text(), out_.is_terminal());
  }

  const TraceReader& reader_;
  const ScopeWalker& walker_;
  Output& out_;
  std::unordered_map<std::uint64_t, std::string> span_threads_;  // their names, by serial
  TextBuffer cell_;
  BySite<SiteCells> sites_;
};

}  // namespace

void export_csv(Trace& trace, Output& out) {
  out.write(kHeader);
  ScopeWalker walker(trace, {.nests_spans = true});
  CsvRows rows(walker, out);
  walker.walk(rows);
}

}  // namespace tacho
