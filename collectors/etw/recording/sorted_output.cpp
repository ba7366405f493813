#include "collectors/etw/recording/sorted_output.hpp"

#include "collectors/common/event_sites.hpp"
#include "collectors/etw/layout.hpp"

namespace tacho::etw {
namespace {

struct PendingRecord {
  std::uint64_t period;  // 0 in a `kernel` event
  SiteId site;
  std::uint32_t tid;
  std::uint16_t cpu;
  std::uint16_t owner_or_mode;
  std::uint32_t comm_size;
};

}  // namespace

KernelSites SortedOutput::kernel_sites(std::string_view name, std::size_t pointer_size, std::string_view fields) {
  layout_.assign(kLayoutMark, pointer_size, '\n', fields);
  return {sink_.site({.flags = kOwnSite, .type = "kernel", .name = name, .fields = kKernelFields, .detail = layout_}),
          stack_site(name)};
}

SiteId SortedOutput::stack_site(std::string_view name) {
  return sink_.site({.flags = kOwnSite, .type = "stack", .name = name, .fields = kSampleFields});
}

SiteId SortedOutput::sample_site(std::string_view name, std::string_view unit) {
  return sink_.site({.flags = kOwnSite, .type = "sample", .name = name, .fields = kSampleFields, .unit = unit});
}

void SortedOutput::kernel(SiteId site, Nanos time, std::uint16_t cpu, const EventSubject& subject, Bytes head,
                          Bytes rest) {
  if (!subject.wanted) return;
  const PendingRecord held{0,
                           site,
                           subject.tid,
                           cpu,
                           static_cast<std::uint16_t>(subject.owner),
                           static_cast<std::uint32_t>(subject.comm.size())};
  held_.add(time,
            {bytes_of(held), as_bytes(subject.comm), head, rest.first(std::min(rest.size(), kMaxText - head.size()))},
            [this](Nanos at, Bytes bytes) { write(at, bytes); });
}

void SortedOutput::sample(const SampleHeader& sample, Bytes frames) {
  const PendingRecord held{
      std::max<std::uint64_t>(sample.period, 1), sample.site, sample.tid, sample.cpu, sample.in_kernel, 0};
  held_.add(sample.time, {bytes_of(held), frames}, [this](Nanos at, Bytes bytes) { write(at, bytes); });
}

void SortedOutput::flush() {
  held_.release(kEndOfTime, [this](Nanos at, Bytes bytes) { write(at, bytes); });
}

void SortedOutput::write(Nanos time, Bytes held) {
  const auto head = load<PendingRecord>(held.data());
  const std::string_view rest = as_text(held.subspan(sizeof head));
  if (head.period != 0)
    return sink_.add_record({head.site, time, {head.tid, head.cpu, head.owner_or_mode, head.period}, {rest}});
  sink_.add_record({head.site,
                    time,
                    {head.tid, head.cpu, head.owner_or_mode},
                    {rest.substr(0, head.comm_size), rest.substr(head.comm_size)}});
}

}  // namespace tacho::etw
