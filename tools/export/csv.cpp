// CSV as in RFC 4180, with a row for each scope, in the order in which they ended.
#include "analysis/model/scope_arguments.hpp"
#include "analysis/summary/scope_stats.hpp"
#include "analysis/wording/text.hpp"
#include "tools/export/exporters.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

constexpr std::string_view kHeader =
    "name,category,pid,tid,thread,thread_name,depth,ts,duration_ns,self_ns,running_ns,preempted_ns,blocked_ns,"
    "suspended_ns,unknown_ns,file,line,counters,args,kind\n";

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return text.starts_with('\t') || text.starts_with('\r') ||
         (first != std::string_view::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos);
}

std::string_view kind_of(const Site& site) {
  if (site.type == EventType::begin) return site.has_id ? "work" : "scope";
  return site.type == EventType::span ? "span" : "async";
}

class CsvRows : public ScopeVisitor {
 public:
  CsvRows(const ScopeWalker& walker, Output& out) : reader_(walker.reader()), walker_(walker), out_(out) {}

  void finished(const Thread& thread, const Scope& scope) override {
    write_row({scope, Origin(thread), {}, true}, thread.name);
  }

  void unfinished(const Thread& thread, const Scope& scope, Nanos /*last_seen*/) override {
    write_row({scope, Origin(thread), {}, false}, thread.name);
  }

  void loose(const LooseScope& scope) override {
    const Thread* thread = reader_.find_thread(*scope.origin.recording, scope.origin.tid);
    write_row(scope, thread != nullptr && thread->serial == scope.origin.serial ? thread->name : "");
  }

 private:
  void write_row(const LooseScope& scope, std::string_view thread_name) {
    write_text(reader_.trace().name(scope.name));
    write_text(scope.site->category);
    write_number(scope.origin.recording->pid);
    write_number(scope.origin.tid);
    write_number(static_cast<Nanos>(scope.origin.serial));
    write_text(thread_name);
    write_number(static_cast<Nanos>(scope.depth));
    write_number(scope.begin);
    const TimeParts parts = parts_of(scope.duration, scope.off, walker_.known_states());
    for (const std::optional<Nanos> time :
         std::initializer_list<std::optional<Nanos>>{scope.duration, scope.self, parts.running, parts.preempted,
                                                     parts.blocked, parts.suspended, parts.unknown}) {
      write_number(scope.finished ? time : std::nullopt);
    }
    write_text(scope.site->file);
    write_number(scope.site->file.empty() ? std::nullopt : std::optional<Nanos>(scope.site->line));
    write_object(',', [&](JsonWriter& json) {
      for (const CounterGain& gain : scope.gains) json.key(walker_.counters()[gain.counter]).value(gain.amount);
    });
    write_object(',', [&](JsonWriter& json) { write_arguments(json, scope.args); });
    write_text(kind_of(*scope.site), '\n');
    out_.drain();
  }

  void write_number(std::optional<Nanos> number) {
    if (number) out_.write_number(*number);
    out_.write(',');
  }

  // Spreadsheets in some countries split at semicolons, so those are quoted too.
  void write_text(std::string_view bytes, char separator = ',') {
    const std::string text = out_.is_terminal() ? printable(bytes) : valid_utf8(bytes);
    const bool quoted = text.find_first_of(",;\"\t\r\n") != std::string::npos;
    if (quoted) out_.write('"');
    if (looks_like_formula(text)) out_.write('\'');
    for (const char byte : text) {
      if (byte == '"') out_.write('"');
      byte == '\0' ? out_.write("\\x00") : out_.write(byte);
    }
    if (quoted) out_.write('"');
    out_.write(separator);
  }

  template <class Members>
  void write_object(char separator, Members members) {
    cell_.clear();
    JsonWriter json(cell_);
    json.object([&] { members(json); });
    write_text(cell_.text() == "{}" ? "" : cell_.text(), separator);
  }

  const TraceReader& reader_;
  const ScopeWalker& walker_;
  Output& out_;
  TextBuffer cell_;
};

}  // namespace

void export_csv(Trace& trace, Output& out) {
  out.write(kHeader);
  ScopeWalker walker(trace);
  CsvRows rows(walker, out);
  walker.walk(rows);
}

}  // namespace tacho
