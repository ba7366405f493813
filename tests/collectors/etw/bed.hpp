// The collector between a fake ETW and a trace file, which the real command reads.
#pragma once

#include <memory>

#include "collectors/etw/recording/collector.hpp"
#include "tests/collectors/etw/fake_etw.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {

class Bed final : private EventSink {
 public:
  Bed();
  ~Bed();

  // With this as TACHO_COLLECT.
  void start(const std::string& list, std::uint64_t recording = 0xabc);
  // Lets time pass, with the collector called as it asks.
  void run_until(Nanos time);
  void log(std::initializer_list<Logged> events);
  void scope(std::uint32_t tid, Nanos begin, Nanos end, const std::string& name);
  // Ends the recording as the runtime does. So does the first of those below.
  void finish();

  Result tacho(const std::string& command, const Strings& options = {});
  Json report() { return json_of(tacho("report", {"--json"})); }
  Json info() { return json_of(tacho("info", {"--json"})); }
  // Of one type, and one name if that is given.
  std::vector<Json> dumped(const std::string& type, const std::string& name = "");

  // From the findings so far: "" for a source that is recorded, or "absent".
  [[nodiscard]] std::string reason(const std::string& source) const;
  [[nodiscard]] std::string notes() const;

  // What has reached the sink, by type.
  [[nodiscard]] std::size_t written(const std::string& type) const;
  // A sample's or a stack's addresses, for each in the order of their times.
  [[nodiscard]] std::vector<std::vector<std::uint64_t>> stacks(const std::string& type) const;

  FakeEtw etw;
  Mapped<etw::EtwCollector> collector;
  TraceBuilder builder{kPid};
  TempDir folder;
  std::size_t batch_room = 1000;

 private:
  struct Site {
    Made made;
    std::vector<FieldDescription> fields;
  };

  SiteId site(const SiteDescription& description) override;
  void add_record(const Record& record) override;
  void add_lost(Nanos time, std::uint64_t count) override;
  std::size_t open_batch(std::size_t wanted) override { return std::min(wanted, batch_room); }
  void add(SiteId site, Nanos time, std::initializer_list<Word> values) override { add_record({site, time, values}); }
  void add_named(SiteId site, Nanos time, std::string_view name, std::initializer_list<Word> values) override {
    add_record({site, time, values, {}, name});
  }
  void close_batch(bool /*has_changes*/) override {}
  [[nodiscard]] std::vector<Strings> records() const;

  std::unique_ptr<Selection> selection_;
  Mapped<Findings> findings_ = Mapped<Findings>::make();
  std::vector<Site> sites_;
  std::vector<std::pair<Nanos, Made>> events_;
  std::map<std::uint32_t, TraceBuilder::Stream> threads_;
  Nanos next_ = 0;
  bool finished_ = false;
  std::string path_;
  std::vector<Json> dump_;
};

}  // namespace tacho::test
