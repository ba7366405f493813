// Finds out which counters open, and which of them can run together.
#include <cerrno>

#include "collectors/counters/event_group.hpp"
#include "collectors/perf/pmus.hpp"

namespace tacho {

Message plan_event(const CounterRequest& request, CounterPlan& plan) {
  const Pmus pmus;
  EventCodes codes;
  if (const Message refusal = pmus.encode(request, codes); !refusal.empty()) return refusal;
  Pmus::keep_those_that_open(codes);
  int error = plan.add_event(request, codes);
  if (error == EACCES && !request.has_modifier() && !request.is_only_in_kernel()) {
    codes.in_kernel = false;
    error = plan.add_event(request, codes);
  }
  return error == 0 ? Message() : pmus.explain(error, codes);
}

BundleTrial try_bundle(const CounterPlan& plan, const CounterPlan::Bundle& bundle) {
  BundleTrial trial{0, false};
  for (std::size_t kind = 0; kind < plan.codes_of(bundle).size && trial.error == 0; ++kind) {
    std::array<CountingEvent, kMostCounters> events;
    std::array<Word, kMostCounters> counts{};
    const EventGroup group({events.data(), bundle.size});
    trial.error = group.open(plan, bundle, kind, 0);
    trial.ran |= trial.error == 0 && group.read(counts.data()).value_or(GroupTimes{}).running > 0;
  }
  return trial;
}

}  // namespace tacho
