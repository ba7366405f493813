// The collector for Windows, which records through Event Tracing for Windows (ETW).
//
// ETW has a buffer for each CPU, and delivers one when it is full or flushed. So events arrive late and out of order,
// and nothing says when all events up to some time have arrived. But an event that was logged after a flush ended is
// delivered after everything that the flush took. Receiving such an event therefore shows that the events up to the
// flush's start are complete, and they are held back until then.
#pragma once

#include "collectors/common/collector.hpp"
#include "collectors/etw/recording/decoder.hpp"
#include "collectors/etw/recording/session.hpp"

namespace tacho::etw {

class EtwCollector final : public Collector {
 public:
  // The selection must outlive it. Under the loader lock it does nothing yet, and starts in a later call.
  EtwCollector(EventSink& sink, Findings& findings, Api& api, const Selection& selection, std::uint64_t recording);
  EtwCollector(const EtwCollector&) = delete;
  EtwCollector& operator=(const EtwCollector&) = delete;
  ~EtwCollector();

  Nanos collect(bool force) override;
  // Stops the session, and waits a bounded time for its last events.
  void collect_last() override;
  void stop() override;
  void set_writer(std::uint32_t tid) override;
  bool describe_switches(ByteWriter& out) const override;

  // Empty if they are recorded.
  [[nodiscard]] std::string_view why_no_switches() const;

 private:
  using HeldEntries = SortedRecords<16 << 20>;

  struct Flush {
    Nanos began;
    Nanos ended;
  };

  bool start();
  void enable_providers();
  void flush();
  void count(const std::optional<Losses>& losses);
  bool receive();
  void release(Nanos until);
  void decode(Bytes entry);
  void await_complete(Nanos until, bool flushing);

  EventSink& sink_;
  Findings& findings_;
  Api& api_;
  const Selection& selection_;
  std::uint64_t recording_;
  std::uint32_t writer_ = 0;
  std::atomic<bool> started_ = false;  // publishes the session's why_no_switches()
  EtwSession session_;
  Inbox* inbox_ = nullptr;  // shared with its thread; null if there is no session
  Mapped<HeldEntries> held_;
  Mapped<EtwDecoder> decoder_;

  std::array<Flush, 16> flushes_{};  // those whose events may not all have arrived, oldest first
  std::size_t flush_count_ = 0;
  Nanos next_flush_ = 0;
  Nanos complete_until_ = 0;
  Nanos wanted_until_ = kEndOfTime;
  Losses losses_;
  std::uint64_t dropped_ = 0;
  std::uint64_t warnings_ = 0;
};

}  // namespace tacho::etw
