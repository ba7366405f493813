// Writes `kernel`, `sample` and `stack` events. Many are known only some time after they happened, and a stream pays
// for each step back in time, so they are sorted first. It is large: make it part of a Mapped.
#pragma once

#include "collectors/common/sink.hpp"
#include "collectors/etw/machine.hpp"
#include "collectors/etw/sorted_records.hpp"

namespace tacho::etw {

// A `sample` or a `stack`, without its addresses.
struct Sample {
  SiteId site = 0;
  Nanos time = 0;
  std::uint32_t tid = 0;
  std::uint16_t cpu = 0;
  bool in_kernel = false;
  std::uint64_t period = 1;
};

struct KernelSites {
  SiteId event = 0;
  SiteId stack = 0;
};

class Output {
 public:
  explicit Output(EventSink& sink) : sink_(sink) {}

  // `fields` has the layout's lines.
  KernelSites kernel_sites(std::string_view name, std::size_t pointer_size, std::string_view fields);
  SiteId stack_site(std::string_view name);
  SiteId sample_site(std::string_view name, std::string_view unit = "");

  // Leaves out an event whose subject is not wanted. The record is `head` and then `rest`.
  void kernel(SiteId site, Nanos time, std::uint16_t cpu, const Subject& subject, Bytes head, Bytes rest = {});
  // `frames` are 64-bit addresses.
  void sample(const Sample& sample, Bytes frames);

  void flush();

 private:
  void write(Nanos time, Bytes held);

  EventSink& sink_;
  FixedText<17 << 10> layout_;
  SortedRecords<2 << 20> held_;
};

}  // namespace tacho::etw
