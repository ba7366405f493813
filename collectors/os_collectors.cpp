#include "collectors/os_collectors.hpp"

#include <algorithm>

#include "platform/clock.hpp"

namespace tacho {

struct OsCollectors::State {
  State(EventSink& sink, LedgerSource& ledgers, ActivitySource& activity, const CollectorSetup& setup)
      : context{setup, sink, findings, ledgers, activity} {}
  ~State() {
    for (std::size_t row = collector_table().size(); row-- > 0;) {
      if (by_row[row] != nullptr) collector_table()[row].destroy(by_row[row]);
    }
  }

  [[nodiscard]] std::span<Collector* const> running() const { return std::span(by_turn).first(running_count); }

  Findings findings;
  CollectorContext context;
  std::array<Collector*, kMaxCollectors> by_row{};
  std::array<Collector*, kMaxCollectors> by_turn{};
  std::size_t running_count = 0;
  std::array<int, kMaxCollectors> descriptors{};
};

OsCollectors::OsCollectors() = default;
OsCollectors::~OsCollectors() = default;

bool OsCollectors::start(EventSink& sink, LedgerSource& ledgers, ActivitySource& activity,
                         const CollectorSetup& setup) {
  state_ = Mapped<State>::make(sink, ledgers, activity, setup);
  if (!state_) return false;
  State& state = *state_;
  if (!setup.selection.switches) state.context.refusal(kSwitches).assign(kNotSelected);
  const std::span<const CollectorType> table = collector_table();
  for (std::size_t row = 0; row < table.size(); ++row) state.by_row[row] = table[row].start(state.context);

  for (const CollectorTurn turn : {CollectorTurn::first, CollectorTurn::usual, CollectorTurn::last}) {
    for (std::size_t row = 0; row < table.size(); ++row) {
      if (state.by_row[row] == nullptr || table[row].turn != turn) continue;
      state.by_turn[state.running_count++] = state.by_row[row];
    }
  }
  set_writer(writer_tid_);
  return true;
}

void OsCollectors::set_writer(std::uint32_t tid) {
  writer_tid_ = tid;
  if (!state_ || tid == 0) return;
  for (Collector* collector : state_->running()) collector->set_writer(tid);
}

void OsCollectors::release_memory() { state_ = {}; }

Nanos OsCollectors::collect(bool force) {
  Nanos next = monotonic_now() + kSecond;
  for (Collector* collector : state_->running()) next = std::min(next, collector->collect(force));
  return next;
}

void OsCollectors::collect_last() { std::ranges::for_each(state_->running(), &Collector::collect_last); }

void OsCollectors::stop() { std::ranges::for_each(state_->running(), &Collector::stop); }

bool OsCollectors::thread_ending() { return std::ranges::count_if(state_->running(), &Collector::thread_ending) != 0; }

bool OsCollectors::report_wait(const TimedWait& wait) {
  return std::ranges::count_if(state_->running(), [&](Collector* each) { return each->report_wait(wait); }) != 0;
}

std::span<const int> OsCollectors::descriptors() {
  std::size_t count = 0;
  for (const Collector* collector : state_->running()) {
    if (const std::optional<int> descriptor = collector->descriptor()) state_->descriptors[count++] = *descriptor;
  }
  return std::span(state_->descriptors).first(count);
}

bool OsCollectors::outlive_process() const {
  return std::ranges::any_of(state_->running(), &Collector::outlives_process);
}

void OsCollectors::describe_switches(ByteWriter& out) const {
  if (std::ranges::none_of(state_->running(), [&](const Collector* each) { return each->describe_switches(out); }))
    write_record(out, "source", "CSWITCH", 0, state_->context.refusal(kSwitches));
}

std::uint64_t OsCollectors::lost_switch_records() const {
  std::uint64_t lost = 0;
  for (const Collector* collector : state_->running()) lost += collector->lost_switch_records();
  return lost;
}

const Findings* OsCollectors::findings() const { return &state_->findings; }

}  // namespace tacho
