// Owns the one Unwinder of a recording, so that STALLS and PROFILE share its tables, module records and JIT names.
// It also lists the modules of the call stacks that the program records itself.
#pragma once

#include "collectors/common/collector.hpp"
#include "collectors/unwind/recorded_code.hpp"
#include "collectors/unwind/unwinder.hpp"

namespace tacho {

class SharedUnwinder final : public Collector {
 public:
  static Mapped<SharedUnwinder> start(CollectorContext& context) { return Mapped<SharedUnwinder>::make(context); }
  explicit SharedUnwinder(CollectorContext& context) : unwinder_(context.findings, context.caller) {
    context.unwinder = &unwinder_;
  }

  Nanos collect(bool /*force*/) override {
    const Nanos since = std::exchange(last_collected_, monotonic_now());
    recorded_code.take([&](std::uint64_t address) {
      const Bytes one(reinterpret_cast<const std::uint8_t*>(&address), sizeof address);
      unwinder_.log_modules_of(unwinder_.leading_code_addresses(one), since);
    });
    return kNever;
  }
  void collect_last() override {
    collect(true);
    unwinder_.name_jit_code(true);
  }
  void stop() override { unwinder_.close(); }

 private:
  Unwinder unwinder_;
  Nanos last_collected_ = 0;
};

}  // namespace tacho
