#include "analysis/model/usage_division.hpp"

#include <algorithm>

namespace tacho {

UsageReading::UsageReading(const Event& event)
    : preemptions(static_cast<std::uint64_t>(event.amount(Field::preemptions))),
      sleeps(static_cast<std::uint64_t>(event.amount(Field::sleeps))) {
  // A damaged trace may hold any number, and sums of these must not overflow.
  const auto number = [&](Field field) { return std::min(event.amount(field), Nanos{1} << 56); };
  off.preempted = number(Field::preempted_ns);
  off.blocked = number(Field::blocked_ns);
  off.unknown = off.unsplit = number(Field::unsplit_ns);
  off.estimated = number(Field::estimated) != 0 ? off.total() : 0;
  off.major_faults = number(Field::major_faults);
  off.page_faults = number(Field::minor_faults) + off.major_faults;
}

OffCpu UsageDivision::divide(Nanos from, Nanos to, const UsageReading* reading) {
  if (to > expires_) leftover_ = {};
  bool estimated = has_leftover();
  OffCpu given;
  if (reading != nullptr) {
    const auto waits = static_cast<Nanos>(std::max<std::uint64_t>(reading->sleeps + reading->preemptions, 1));
    typical_wait_ = reading->off.total() / waits;
    leftover_ += reading->off;
    expires_ = to + kLongestUsageWindow;
    estimated |= reading->off.estimated > 0;
    given.page_faults = reading->off.page_faults;
    given.major_faults = reading->off.major_faults;
  }

  const Nanos owed = leftover_.total();
  const Nanos room = to - from < typical_wait_ / 2 ? 0 : std::min(to - from, owed);
  if (room <= 0) return given;
  const double share = static_cast<double>(room) / static_cast<double>(owed);
  Nanos left = room;
  for (Nanos OffCpu::*part : {&OffCpu::preempted, &OffCpu::blocked, &OffCpu::unknown}) {
    given.*part = room == owed ? leftover_.*part
                               : std::min(static_cast<Nanos>(static_cast<double>(leftover_.*part) * share), left);
    left -= given.*part;
    leftover_.*part = std::min(leftover_.*part - given.*part, kLongestUsageWindow);
  }
  given.unsplit = given.unknown;
  given.estimated = estimated || room < owed ? given.total() : 0;
  return given;
}

}  // namespace tacho
