#include "sdk/session/session.hpp"

#include "collectors/ftrace/ftrace_ledger.hpp"
#include "collectors/perf/perf_consent.hpp"
#include "formats/crc32.hpp"
#include "platform/process.hpp"

namespace tacho {
namespace {

constexpr Nanos kMoveTimeout = 5 * kSecond;

constexpr std::array kResumedFields = {FieldDescription{"pauses"}};
constexpr std::array kFiberEndFields = {FieldDescription{"turn"}, FieldDescription{"level"}};
constexpr std::array kFiberLeaveFields = {FieldDescription{"id"}, FieldDescription{"breaks"},
                                          FieldDescription{"scopes"}, FieldDescription{"hidden"},
                                          FieldDescription{"blocks"}};

// The id need only differ from other recordings'. getrandom() is avoided, since a sandbox may forbid it.
std::uint64_t new_recording_id() {
  const std::array<std::uint64_t, 3> seed = {static_cast<std::uint64_t>(wall_now()),
                                             static_cast<std::uint64_t>(monotonic_now()), current_pid()};
  return std::uint64_t{crc32({reinterpret_cast<const std::uint8_t*>(seed.data()), sizeof seed})} << 32 ^ seed[0];
}

class BufferLedger final : public LedgerSource {
 public:
  explicit BufferLedger(Storage& storage) : storage_(storage) {}

  FtraceLedger* ledger() override {
    if (!storage_.reserve(Storage::kLedger, sizeof(FtraceLedger))) return nullptr;
    storage_.buffer().header().has_ledger = 1;
    return reinterpret_cast<FtraceLedger*>(storage_.buffer().ledger().data());
  }

 private:
  Storage& storage_;
};

}  // namespace

Session::Visit::Visit(Session* session) : session_(session) {
  if (session_ == nullptr) return;
  ++session_->visitors;
  if (session_->moving) [[unlikely]] {
    for (Timeout waiting(kMoveTimeout); session_->moving && !waiting.expired(); ++session_->visitors) {
      --session_->visitors;
      sleep_for(200 * kMicrosecond);
    }
  }
  if (session_->closed) --std::exchange(session_, nullptr)->visitors;
}

Session::Visit::~Visit() {
  if (session_ != nullptr) --session_->visitors;
}

bool Session::open(const CollectorThread& caller, HistoryConsumer& consumer,
                   const std::atomic<std::uint64_t>& keep_from) {
  if (!storage.create(settings, new_recording_id())) return false;
  perf_events_requested = settings.collect.requests_perf_events();
  if (settings.collect.thread_times) meter_plan = MeterPlan::of_this_machine();
  timeline.start(buffer());
  header().tick_step = clock.measure_step();
  header().pause_wanted = header().paused = settings.paused ? 1 : 0;

  if (!pool.create() || !compressor.create(keep_from, triggers.has_rules() ? &triggers : nullptr) ||
      !collected.open(consumer)) {
    return false;
  }
  own_sites = {.assist = sites.add({.flags = kOwnSite | kOpensScope, .type = "begin", .name = "tacho:assist"}),
               .write = sites.add({.flags = kOwnSite | kOpensScope, .type = "begin", .name = "tacho:write"}),
               .lost = sites.add(kLostSite),
               .resumed = sites.add({.flags = kOwnSite, .type = "resumed", .fields = kResumedFields}),
               .reading = counting.start(settings.collect.counted, sites),
               .fiber_leave = sites.add({.type = "fiber_leave", .fields = kFiberLeaveFields}),
               .fiber_end = sites.add({.type = "fiber_end", .fields = kFiberEndFields}),
               .unmatched_end = sites.add({.flags = kOwnSite, .type = "unmatched_end"}),
               .skipped_end = sites.add(kSkippedEndSite),
               .stream_end = sites.add(kStreamEndSite),
               .thread_usage = meter_plan ? sites.add(meter_plan->site()) : 0};
  BufferLedger ledger(storage);
  collected.set_paused(settings.paused, 0);
  return own_sites.stream_end != 0 &&
         collectors.start(collected, ledger, activity,
                          {settings.collect, settings.derived_counters, caller, header().recording});
}

bool Session::notify_writer() {
  const bool due = compressor.due() || writer.hurried;
  if (!writer.has_thread()) return due || monotonic_now() >= writer.next_work;
  if (activity.announce() || due || pool.short_of_pages()) writer.doorbell.ring();
  return false;
}

bool Session::close(Nanos timeout) {
  closed = true;
  progress.advance();
  for (Timeout waiting(timeout); visitors != 0; sleep_for(50 * kMicrosecond)) {
    if (waiting.expired()) return false;
  }
  return true;
}

void Session::release_memory() {
  collectors.release_memory();
  compressor.release_memory();
  storage.release_memory();
}

}  // namespace tacho
