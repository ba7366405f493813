#include "analysis/tables/row_context.hpp"

#include <fmt/format.h>

#include "analysis/model/recording_labels.hpp"
#include "analysis/wording/argument_text.hpp"

namespace tacho {

const RowThread& RowContext::of(const Origin& origin, std::string_view name) {
  const RowThread*& found = by_serial_[origin.serial];
  if (found == nullptr) {
    const Recording& recording = *origin.recording;
    found = &threads_.emplace_back(
        RowThread{recordings_.of(id_text(recording)), recording.described ? hosts_.of(recording.host) : nullptr,
                  name.empty() ? nullptr : thread_names_.of(name), recording.described ? recording.os_pid : kNull,
                  origin.tid != 0 ? origin.tid : kNull, range_in(recording)});
  }
  last_serial_ = origin.serial;
  return *(last_thread_ = found);
}

const RowThread& RowContext::of(const Recording& recording) {
  Origin nobody;
  nobody.recording = &recording;
  nobody.serial = UINT64_MAX - 1 - recording.number;
  return of(nobody);
}

void RowContext::rename(const Thread& thread) {
  by_serial_.erase(thread.serial);
  of(Origin(thread), thread.name);
}

void RowContext::forget_threads() {
  threads_.clear();
  by_serial_.clear();
  last_serial_ = UINT64_MAX;
}

const RowName& RowContext::add_name(NameId id) {
  const Name name = trace_.names()[id];
  const bool has_variant = !name.variant.empty() && name.kind != NameKind::async_span;
  if (id >= names_.size()) names_.resize(id + std::size_t{1});
  names_[id] = std::make_unique<RowName>(
      RowName{texts_.of(name.text), categories_.of(name.category), has_variant ? variants_.of(name.variant) : nullptr});
  return *names_[id];
}

TimeRange RowContext::range_in(const Recording& recording) const {
  const TimeRange asked = request_.range;
  const TimeRange all;
  if (!request_.range_is_wall_time) return asked;
  return {asked.from == all.from ? all.from : trace_time_of(trace_, recording, asked.from),
          asked.to == all.to ? all.to : trace_time_of(trace_, recording, asked.to)};
}

TimeRange RowContext::range_in(std::size_t group) const {
  TimeRange range{kNever, TimeRange().from};
  for (const Recording& recording : trace_.recordings_of(group)) {
    const TimeRange own = range_in(recording);
    range = {std::min(range.from, own.from), std::max(range.to, own.to)};
  }
  return range;
}

std::string log_spelling(Id id, const Site& site) {
  const FieldType type = site.fields.empty() ? FieldType::unsigned_integer : site.fields.front().type;
  if (id.high != 0 || type == FieldType::id128) return fmt::format("{:016x}{:016x}", id.high, id.low);
  return argument_text({.key = {}, .type = type == FieldType::signed_integer ? type : FieldType{}, .bits = id.low});
}

}  // namespace tacho
