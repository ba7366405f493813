// The counters that TACHO_COLLECT=count:NAME asks for: their plan, their site, and what the description says of them.
#pragma once

#include <tacho/tacho.h>

#include <atomic>

#include "collectors/counters/counter_plan.hpp"
#include "formats/bytes.hpp"
#include "platform/mapping.hpp"
#include "sdk/buffer/site_table.hpp"
#include "sdk/session/counted_scopes.hpp"

namespace tacho {

class Counting {
 public:
  // Returns the site of the `reading` events, or 0 if there will be none. `selection` must outlive it.
  SiteId start(const CounterSelection& selection, SiteTable& sites);

  [[nodiscard]] bool is_on() const { return plan_ && plan_->counter_count > 0; }
  // The size of a `reading` event in words.
  [[nodiscard]] std::size_t words() const { return words_; }

  // Opens the calling thread's counters, creating `scopes` if it is null. Call it in the slow path. Returns whether the
  // recording's description has changed.
  bool prepare(CountedScopes*& scopes);

  [[nodiscard]] std::size_t description_size() const { return (selection_.size() + 1) * 2 * sizeof(Message); }
  void describe(ByteWriter& out) const;

 private:
  std::span<const CounterRequest> selection_;
  Mapped<CounterPlan> plan_;
  std::size_t words_ = 0;
  std::atomic<bool> refusal_claimed_ = false;
  std::atomic<bool> has_refusal_ = false;  // publishes `refusal_`
  Message refusal_;                        // from the first thread whose perf events did not open
};

}  // namespace tacho
