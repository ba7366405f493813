// Takes a collector's events, holds them to their sites, and decodes the kernel's records as the command would.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/kernel/etw_format.hpp"
#include "analysis/kernel/tracepoint_format.hpp"
#include "analysis/kernel/tracepoint_text.hpp"
#include "collectors/common/sink.hpp"

namespace tacho::test {

class CheckingSink final : public EventSink {
 public:
  SiteId site(const SiteDescription& description) override;
  void add_record(const Record& record) override;
  void add_lost(Nanos /*time*/, std::uint64_t /*count*/) override {}
  std::size_t open_batch(std::size_t wanted) override { return wanted; }
  void add(SiteId site, Nanos time, std::initializer_list<Word> values) override { add_record({site, time, values}); }
  void add_named(SiteId site, Nanos time, std::string_view name, std::initializer_list<Word> values) override {
    add_record({site, time, values, {}, name});
  }
  void close_batch(bool /*has_changes*/) override {}

  // Of the events so far.
  std::vector<Nanos> times;

 private:
  struct Site {
    std::string name;
    std::string detail;
    std::vector<FieldType> fields;
    bool named_by_event;
    bool is_kernel;
    std::optional<TracepointFormat> tracepoint = {};  // one of these, from its first event on
    std::optional<EtwFormat> etw = {};
    std::optional<TracepointText> text = {};
  };

  static void decode(Site& site, std::string_view record);

  std::deque<Site> sites_;
};

}  // namespace tacho::test
