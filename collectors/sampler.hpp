// Call stacks from perf events, as addresses, and the modules that give them meaning. It is large: make it with Mapped.
#pragma once

#include <array>

#include "collectors/findings.hpp"
#include "collectors/modules.hpp"
#include "collectors/process_events.hpp"
#include "collectors/sink.hpp"

namespace tacho {

// What to take a stack at.
struct SampledEvent {
  std::string_view name;
  std::uint32_t type = 0;  // the next three as in perf_event_attr
  std::uint64_t config = 0;
  std::uint64_t period = 1;
  std::string_view unit = {};    // of the period
  bool belongs_to_next = false;  // the stack is that of the thread's next event of this name, and no sample of its own
};

class Sampler {
 public:
  static constexpr std::size_t kMostKinds = 32;

  Sampler(EventSink& sink, Findings& findings) : sink_(sink), findings_(findings) {}

  // Before start(); adding one again changes nothing. Returns why it cannot be had, or nothing.
  Message add(const SampledEvent& event);
  // Whether an event that was added is counted only while the program's own code runs.
  [[nodiscard]] bool misses_kernel() const { return misses_kernel_; }

  // Lists the modules, also if it fails. Returns why it failed, or nothing.
  Message start(const CollectorThread& caller);
  [[nodiscard]] bool has_modules() const { return place_count_ != 0; }
  // Returns whether there were any records.
  bool collect();
  void collect_last();
  void stop() { events_.close(); }

 private:
  // A thread that was started while the events were being opened may have them twice, from two roots.
  struct Lineage {
    std::uint32_t tid;
    std::size_t root;
    Nanos seen;
  };
  struct Place {
    std::uint64_t begin, end, offset;
    std::uint32_t path_sum;
  };

  void read_sample(const perf_event_header& header, ByteReader in, int cpu);
  void read_mapping(Bytes body);
  void add_module(Module module, Nanos time);
  void read_elf_file(Module& module);

  EventSink& sink_;
  Findings& findings_;
  std::uint32_t pid_ = 0;
  Nanos clock_offset_ = 0;
  bool misses_kernel_ = false;
  bool was_full_ = false;
  bool noted_full_ = false;
  std::size_t kind_count_ = 0;
  std::size_t place_count_ = 0;
  std::array<perf_event_attr, kMostKinds> kinds_;
  std::array<SiteId, kMostKinds> sites_;
  std::array<Lineage, 1024> lineages_;
  std::array<Place, 4096> places_;
  std::array<std::uint8_t, 8192> joined_;
  std::array<std::uint8_t, 1024> notes_;
  ModuleList modules_;
  ProcessEvents events_;
};

}  // namespace tacho
