#include "sdk/session/counting.hpp"

#include "formats/write/about.hpp"

namespace tacho {
namespace {

constexpr std::string_view kNoMemory = "there is no memory";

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

bool Counting::prepare(CountedScopes*& scopes) {
  if (scopes == nullptr) scopes = CountedScopes::create();
  const Message refusal = scopes != nullptr ? scopes->prepare(*plan_) : Message::of(kNoMemory);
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

}  // namespace tacho
