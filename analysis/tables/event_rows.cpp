// The tables `counters`, `instants` and `samples`, which have a row for each event of one type.
#include <utility>

#include "analysis/symbols/call_stacks.hpp"
#include "analysis/tables/walked_table.hpp"

namespace tacho {
namespace {

struct EventRow : CommonRow {
  std::int64_t event_id = 0;
  const SharedText* scope = nullptr;  // the innermost
  std::int64_t cpu = kNull;
  std::int64_t integer = kNull;  // a counter's value, or a sample's period
  std::optional<double> real;
  bool is_in_kernel = false;
  std::span<const std::string_view> stack;
};
using EventColumns = ColumnsOf<EventRow>;

class EventRows final : public WalkedTable<EventRow> {
 public:
  EventRows(Trace& trace, const TableRequest& request, EventType type, std::vector<ColumnOf<EventRow>> columns)
      : WalkedTable(trace, request, type, with_event_columns(std::move(columns))), type_(type) {}

 private:
  static std::vector<ColumnOf<EventRow>> with_event_columns(std::vector<ColumnOf<EventRow>> own) {
    own.insert(own.begin(), {EventColumns::integer("event_id", [](const EventRow& row) { return row.event_id; }),
                             EventColumns::shared_text("scope", [](const EventRow& row) { return row.scope; })});
    return own;
  }

  void prepare(WalkOptions& options, std::size_t /*group*/) override { options.read.scope_arguments = false; }

  std::uint32_t begin(const Event& event, std::uint32_t /*parent*/) override {
    stop_if_past_range(event.time);
    return 0;
  }

  void other(const Event& event, const ThreadClock* /*clock*/) override {
    note_thread(event);
    stop_if_past_range(event.time);
    const Argument* value = event.type == EventType::counter ? event.find(Field::value) : nullptr;
    if (event.type != type_ || (type_ == EventType::counter && value == nullptr)) return;
    const Thread* thread = type_ == EventType::sample ? walker_->reader().thread_of(event) : event.thread;
    EventRow* row =
        start_row(*event.recording, thread != nullptr ? context_.of(*thread) : context_.of(*event.recording),
                  event.name, event.time);
    if (row == nullptr) return;
    row->event_id = event_id(*event.recording);
    row->scope = thread != nullptr && !thread->open.empty() ? scope_text(thread->open.back().name) : nullptr;
    row->cpu = event.find(Field::cpu) != nullptr ? event.number(Field::cpu) : kNull;
    if (value != nullptr) set_value(*row, *value);
    if (type_ == EventType::sample) {
      row->integer = event.amount(Field::period);
      row->is_in_kernel = event.bits(Field::in_kernel) != 0;
      if (wants_functions_) row->stack = stacks_.of(event).functions;
    }
    add_row(event.args);
  }

  static void set_value(EventRow& row, const Argument& value) {
    const bool fits = storage_of(value.type) == FieldStorage::integer &&
                      (value.type == FieldType::signed_integer || value.as_signed() >= 0);
    row.integer = fits ? value.as_signed() : kNull;
    row.real = value.is_number() ? std::optional(static_cast<double>(value.as_number())) : std::nullopt;
  }

  const SharedText* scope_text(NameId name) {
    if (name >= scopes_.size()) scopes_.resize(name + std::size_t{1});
    return scopes_[name] != nullptr ? scopes_[name] : scopes_[name] = scope_texts_.of(trace_.name(name));
  }

  EventType type_;
  const bool wants_functions_ = rows_.has_column("function") || rows_.has_column("stack");
  CallStacks stacks_;
  SharedTexts scope_texts_;
  std::vector<const SharedText*> scopes_;  // by name
};

}  // namespace

std::unique_ptr<TableSource> counters_table(Trace& trace, const TableRequest& request) {
  return std::make_unique<EventRows>(
      trace, request, EventType::counter,
      std::vector{EventColumns::small_integer("cpu", [](const EventRow& row) { return row.cpu; }),
                  EventColumns::real("value", [](const EventRow& row) { return row.real; }),
                  EventColumns::integer("integer_value", [](const EventRow& row) { return row.integer; }),
                  EventColumns::shared_text("unit", [](const EventRow& row) { return row.name->variant; })});
}

std::unique_ptr<TableSource> instants_table(Trace& trace, const TableRequest& request) {
  return std::make_unique<EventRows>(trace, request, EventType::instant, std::vector{EventColumns::arguments()});
}

std::unique_ptr<TableSource> samples_table(Trace& trace, const TableRequest& request) {
  return std::make_unique<EventRows>(
      trace, request, EventType::sample,
      std::vector{EventColumns::small_integer("cpu", [](const EventRow& row) { return row.cpu; }),
                  EventColumns::integer("period", [](const EventRow& row) { return row.integer; }),
                  EventColumns::boolean("in_kernel", [](const EventRow& row) { return row.is_in_kernel; }),
                  EventColumns::text("function", [](const EventRow& row) { return row.stack.front(); }),
                  EventColumns::list("stack", [](const EventRow& row) { return row.stack; })});
}

}  // namespace tacho
