#include "collectors/etw/recording/collector.hpp"

#include <algorithm>

namespace tacho::etw {
namespace {

constexpr Nanos kDrainInterval = 20 * kMillisecond;
// A kill loses the events of up to two flush intervals.
constexpr Nanos kFlushInterval = 200 * kMillisecond;
// Events are released after this long anyway, since a quiet session may have no later event to show completeness.
constexpr Nanos kLongestHold = kSecond;

// For await_complete(): how often it polls and flushes, how long a silence counts as completeness, and its timeout.
constexpr Nanos kPollInterval = 2 * kMillisecond;
constexpr Nanos kHurriedFlushInterval = 16 * kMillisecond;
constexpr Nanos kQuiet = 100 * kMillisecond;
constexpr Nanos kLongestWait = kSecond;

// The timeout for the list of installed providers.
constexpr Nanos kLongestListing = 2 * kSecond;

constexpr std::string_view kInDllMain = "the recording has been inside DllMain, where ETW cannot be set up";

}  // namespace

EtwCollector::EtwCollector(EventSink& sink, Findings& findings, Api& api, const Selection& selection,
                           std::uint64_t recording)
    : sink_(sink),
      findings_(findings),
      api_(api),
      selection_(selection),
      recording_(recording),
      session_(api, findings, selection) {
  start();
}

EtwCollector::~EtwCollector() { stop(); }

// Returns false inside DllMain, where the start must be put off.
bool EtwCollector::start() {
  if (api_.is_real() && api_.under_loader_lock()) return false;
  Mapped<Inbox> inbox = Mapped<Inbox>::make(api_, api_.self().pid, selection_.system, selection_.providers.any());
  Mapping room = Mapping::anonymous(sizeof(EtwDecoder));
  auto held = Mapped<HeldEntries>::make();
  if (!inbox || !room || !held) {
    session_.refuse(kOutOfMemory);
  } else if (session_.start(recording_, *inbox)) {
    inbox_ = inbox.release();
    held_ = std::move(held);
    decoder_ = Mapped<EtwDecoder>::adopt(new (room.release().data()) EtwDecoder(sink_, api_, session_.plan()));
    decoder_->leave_out(inbox_->tid);
    decoder_->leave_out(writer_);
    if (selection_.providers.any()) enable_providers();
    next_flush_ = api_.now() + kFlushInterval;
  }
  started_ = true;
  return true;
}

// The list needs the loader's lock, whose holder may be waiting for this recording to start. If so, collect() gets it.
void EtwCollector::enable_providers() {
  for (const Nanos until = api_.now() + kLongestListing; api_.now() < until; api_.pause(kPollInterval)) {
    if (const std::optional<InstalledProviders> list = inbox_->take_installed())
      return session_.enable_providers(&*list);
  }
  session_.enable_providers(nullptr);
}

std::string_view EtwCollector::why_no_switches() const {
  if (!selection_.switches) return kNotSelected;
  return started_ ? session_.why_no_switches() : kInDllMain;
}

bool EtwCollector::describe_switches(ByteWriter& out) const {
  write_record(out, "source", "CSWITCH", why_no_switches().empty() ? 1 : 0, why_no_switches());
  return true;
}

void EtwCollector::set_writer(std::uint32_t tid) {
  writer_ = tid;
  if (decoder_) decoder_->leave_out(tid);
}

void EtwCollector::count(const std::optional<Losses>& losses) {
  const Losses total = losses.value_or(losses_);
  const std::uint64_t dropped = inbox_->dropped();
  const std::uint64_t warnings = inbox_->warnings();
  const std::uint32_t buffers = total.buffers - losses_.buffers;
  const std::uint64_t lost = std::uint64_t{total.events - losses_.events} + buffers + (dropped - dropped_);
  if (buffers != 0 && losses_.buffers == 0) {
    findings_.add("note", "ETW dropped whole buffers without counting their events. Each counts as one lost event.");
  }
  const Nanos now = api_.now();
  if (lost != 0) sink_.add_lost(std::min(now, wanted_until_), lost);
  if (lost != 0 || warnings != warnings_) decoder_->note_gap(now);
  losses_ = total;
  dropped_ = dropped;
  warnings_ = warnings;
}

void EtwCollector::flush() {
  const Nanos began = api_.now();
  const std::optional<Losses> losses = session_.control(Api::Control::flush);
  const Nanos ended = api_.now();
  // If the queue is full, replace the newest flush, since the oldest are the next to be confirmed.
  if (losses) flushes_[std::min(flush_count_++, flushes_.size() - 1)] = {began, ended};
  flush_count_ = std::min(flush_count_, flushes_.size());
  next_flush_ = ended + kFlushInterval;
  count(losses);
}

void EtwCollector::decode(Bytes entry) {
  const InboxEntry read(entry);
  decoder_->decode(
      {.header = read.prefix.header, .payload = read.first, .stack = read.second, .frame_size = read.prefix.frame_size},
      read.prefix.kind);
}

// Returns whether anything has come.
bool EtwCollector::receive() {
  const SessionPlan& plan = session_.plan();
  const Nanos latest = plan.nanos(inbox_->latest_ticks());
  bool any = false;
  inbox_->take([&](Bytes bytes) {
    any = true;
    const InboxEntry entry(bytes);
    const EtwHeader& header = entry.prefix.header;
    if (entry.prefix.is_description) {
      decoder_->add_kind(entry.prefix.kind, header, as_text(entry.first), as_text(entry.second));
      session_.note_event_from(header.provider);
    } else if (const Nanos time = plan.nanos(header.ticks); time <= wanted_until_) {
      held_->add(time, {bytes}, [this](Nanos /*time*/, Bytes oldest) { decode(oldest); });
    }
  });
  while (flush_count_ != 0 && flushes_[0].ended < latest && latest <= api_.now()) {
    complete_until_ = std::min(flushes_[0].began, wanted_until_);
    std::shift_left(flushes_.begin(), flushes_.end(), 1);
    --flush_count_;
  }
  return any;
}

void EtwCollector::release(Nanos until) {
  // A buffer may have been lost after its flush, so count the losses again.
  count(session_.control(Api::Control::query));
  held_->release(std::max(until, complete_until_), [this](Nanos /*time*/, Bytes entry) { decode(entry); });
}

void EtwCollector::await_complete(Nanos until, bool flushing) {
  Nanos heard = until;
  for (Nanos next_flush = until; complete_until_ < until;) {
    const bool ended = inbox_->has_ended();
    if (receive()) heard = api_.now();
    const Nanos now = api_.now();
    const bool quiet = flushing && !session_.plan().has_all_switches && now - heard > kQuiet;
    if (complete_until_ >= until || ended || quiet || now - until > kLongestWait) return;
    // The sleep causes a context switch, whose event confirms the earlier flush once the next one delivers it.
    api_.pause(kPollInterval);
    if (!flushing || api_.now() < next_flush) continue;
    next_flush = api_.now() + kHurriedFlushInterval;
    flush();
  }
}

Nanos EtwCollector::collect(bool force) {
  if (!started_ && start()) findings_.add("note", "ETW was set up late, since the recording began inside DllMain.");
  const Nanos now = api_.now();
  if (inbox_ == nullptr) return now + (started_ ? kSecond : kDrainInterval);
  if (inbox_->has_ended()) {
    findings_.add("note", "The ETW session was stopped from outside, so its events end early.");
    receive();
    release(kEndOfTime);
    decoder_->write_last(complete_until_);
    stop();
    return now + kSecond;
  }

  if (const std::optional<InstalledProviders> list = inbox_->take_installed()) session_.enable_providers(&*list);
  const Nanos complete_before = complete_until_;
  const bool flushes = (force || now >= next_flush_) && !api_.under_loader_lock();
  if (flushes) flush();
  if (flushes && force) await_complete(now, true);
  receive();
  if (flushes || complete_until_ != complete_before) {
    release(force ? now : now - kLongestHold);
    decoder_->write(complete_until_);
  }
  return api_.now() + kDrainInterval;
}

void EtwCollector::collect_last() {
  if (!started_) session_.refuse(kInDllMain);
  if (inbox_ == nullptr) return;
  wanted_until_ = api_.now();
  if (!api_.under_loader_lock()) {
    flush();
    const bool was_reading = !inbox_->has_ended();
    const std::optional<Losses> losses = session_.control(Api::Control::stop);
    count(losses);
    await_complete(wanted_until_, false);
    if (losses && was_reading && inbox_->has_ended()) complete_until_ = wanted_until_;
    if (losses && complete_until_ < wanted_until_)
      findings_.add("note", "ETW did not hand over its last events in time, so some may be missing, uncounted.");
  }
  receive();
  release(wanted_until_);
  decoder_->write_last(complete_until_);
}

void EtwCollector::stop() {
  if (inbox_ == nullptr) return;
  if (api_.under_loader_lock()) {
    session_.disable_events();
  } else {
    session_.control(Api::Control::stop);
    api_.close(*inbox_);
  }
  std::exchange(inbox_, nullptr)->release_user();
}

}  // namespace tacho::etw
