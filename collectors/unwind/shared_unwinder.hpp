// Owns the one Unwinder of a recording, so that STALLS and PROFILE share its tables, module records and JIT names.
#pragma once

#include "collectors/common/collector.hpp"
#include "collectors/unwind/unwinder.hpp"

namespace tacho {

class SharedUnwinder final : public Collector {
 public:
  static Mapped<SharedUnwinder> start(CollectorContext& context) {
    const bool for_stalls = context.selection.stalls && context.caller.may_start_threads;
    return for_stalls || context.wants(kModules) ? Mapped<SharedUnwinder>::make(context) : Mapped<SharedUnwinder>();
  }
  explicit SharedUnwinder(CollectorContext& context) : unwinder_(context.findings, context.caller) {
    context.unwinder = &unwinder_;
  }

  Nanos collect(bool /*force*/) override { return kNever; }
  void collect_last() override { unwinder_.name_jit_code(true); }
  void stop() override { unwinder_.close(); }

 private:
  Unwinder unwinder_;
};

}  // namespace tacho
