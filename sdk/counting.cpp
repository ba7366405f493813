#include "sdk/counting.hpp"

#include "formats/write/about.hpp"
#include "sdk/counted_scopes.hpp"
#include "sdk/record.hpp"

namespace tacho {
namespace {

constexpr std::string_view kNoMemory = "there is no memory";

bool push_scope(ThreadState& thread) {
  CountedScopes* const counted = thread.counted;
  if (counted == nullptr) return false;
  // The depth is noted first, so that nothing but the return follows the reading.
  const std::uint32_t outer = thread.hidden.counted;
  thread.hidden.set_counted(thread.block_state().depth());
  if (counted->push(outer)) return true;
  thread.hidden.set_counted(outer);
  return false;
}

}  // namespace

SiteId Counting::start(const CounterSelection& selection, SiteTable& sites) {
  selection_ = selection.all();
  // A child that was forked in a signal handler returns to the reading that the handler interrupted.
  Mapping memory =
      selection.empty() ? Mapping() : Mapping::anonymous(sizeof(CounterPlan), Mapping::Children::get_zeroes);
  if (memory) plan_ = Mapped<CounterPlan>::adopt(new (memory.release().data()) CounterPlan(selection));
  if (!is_on()) return 0;
  words_ = 1 + plan_->fields();
  std::array<FieldDescription, CounterPlan::kMostFields> fields;
  FieldDescription* field = fields.data();
  for (const CounterPlan::Counter& counter : plan_->counters()) *field++ = {counter.request->name};
  for (const std::string_view mask : {"#missing", "#estimated"}) *field++ = {mask};
  const SiteId site =
      sites.add({.flags = kOwnSite, .type = "reading", .fields = std::span(fields).first(plan_->fields())});
  if (site == 0) plan_ = {};
  return site;
}

bool Counting::prepare(ThreadState& thread) {
  if (thread.counted == nullptr) thread.counted = CountedScopes::create();
  thread.tried_counting = true;
  const Message refusal = thread.counted != nullptr ? thread.counted->prepare(*plan_) : Message::of(kNoMemory);
  if (refusal.empty() || refusal_claimed_.exchange(true)) return false;
  refusal_ = refusal;
  return has_refusal_ = true;
}

void Counting::describe(ByteWriter& out) const {
  for (std::size_t index = 0; index < selection_.size(); ++index) {
    const std::string_view reason = plan_ ? plan_->refusals[index].view() : kNoMemory;
    write_record(out, "source", Message::of("count:", selection_[index].name), reason.empty() ? 1 : 0, reason);
  }
  for (const CounterPlan::Counter& counter : plan_ ? plan_->counters() : std::span<const CounterPlan::Counter>()) {
    if (!counter.codes.partial) continue;
    write_record(out, "note",
                 Message::of("Some kinds of core lack ", counter.request->name,
                             ", so a scope that ran on one has no count of it."));
  }
  if (has_refusal_)
    write_record(out, "note", Message::of("Some threads could not open their counters: ", refusal_, "."));
}

bool must_prepare_counting(const ThreadState& thread) {
  return thread.counted != nullptr ? thread.counted->needs_preparing() : !thread.tried_counting;
}

void begin_counting(const tacho_detail_site& site, const tacho_detail_event& event) {
  ThreadState* thread = current_lane->thread;
  if (thread == nullptr || thread->block_state().depth() <= thread->hidden.counted) return;
  if ((event.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0 &&
      !thread->session->settings.counts_scope(text_or_empty(event.name), text_or_empty(site.category))) {
    return;
  }
  const CountedScopes* const counted = thread->counted;
  if (counted == nullptr || !push_scope(*thread) || !counted->has_lost_events()) return;

  stop_counting_above(*thread, thread->block_state().depth() - 1);
  if (const SlowPath slow(SlowPath::Start::never); slow) slow.prepare_counting();
  if (thread->block_state().depth() > 0) push_scope(*thread);
}

void end_counting(ThreadState& thread) {
  CountedScopes::Fields fields;  // NOLINT(*-member-init): those that are used are written first
  CountedScopes* const counted = thread.counted;
  if (counted == nullptr) return;
  const std::uint32_t outer = counted->mark();
  const std::size_t count = counted->pop(fields);
  thread.hidden.set_counted(outer);
  if (count == 0 || try_own(&Session::OwnSites::reading, std::span(fields).first(count))) return;
  // In another recording the thread has no open scope, and the event would have other fields.
  if (SlowPath slow(SlowPath::Start::never); slow && thread.block_state().depth() > 0) {
    slow.write_own(thread.session->own_sites.reading, std::span(fields).first(count), SlowPath::Room::ordinary);
  }
}

void stop_counting_above(ThreadState& thread, std::uint32_t depth) {
  while (thread.hidden.counted > depth) {
    thread.hidden.set_counted(thread.counted->mark());
    thread.counted->drop();
  }
}

}  // namespace tacho
