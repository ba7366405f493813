// The stream that the collectors write to. One thread at a time may use it, with signals blocked.
#pragma once

#include "collectors/common/sink.hpp"
#include "sdk/buffer/compressor.hpp"
#include "sdk/buffer/site_table.hpp"
#include "sdk/buffer/stream_writer.hpp"

namespace tacho {

class CollectorStream final : public EventSink {
 public:
  CollectorStream(StreamContext& context, SiteTable& sites) : context_(context), sites_(sites) {}

  // Call this before any thread opens its stream. Returns false if there is no room.
  bool open(HistoryConsumer& consumer) {
    consumer_ = &consumer;
    return stream_.open(context_, 0, kCollectorStream, "", 0, Pool::Need::urgent);
  }

  // Whether any record that should be written to the trace has arrived since the last call.
  bool take_changes() { return std::exchange(has_changes_, false); }

  // Records from a time at which the recording was paused are left out. Any thread may call it, one at a time.
  void set_paused(bool paused, Nanos time);
  // How many records have been lost. Any thread may ask.
  [[nodiscard]] std::uint64_t lost() const { return lost_; }

  void add_record(const Record& record) override;
  bool offer_record(const Record& record) override { return !was_paused(record.time) && write(record); }
  void add_lost(Nanos time, std::uint64_t count) override;
  SiteId site(const SiteDescription& description) override { return sites_.add(description); }
  std::size_t open_batch(std::size_t wanted) override;
  void add(SiteId site, Nanos time, std::initializer_list<Word> values) override;
  void add_named(SiteId site, Nanos time, std::string_view name, std::initializer_list<Word> values) override;
  void close_batch(bool has_changes) override;

 private:
  [[nodiscard]] Block& block() const { return *context_.buffer.block(stream_.block()); }
  // Returns how many words there is room for: at least `least`, or 0.
  std::size_t make_room(std::size_t least);
  [[nodiscard]] bool was_paused(Nanos time) const;
  bool write(const Record& record);
  void add_head(SiteId site, Nanos time);

  StreamContext& context_;
  SiteTable& sites_;
  HistoryConsumer* consumer_ = nullptr;
  StreamWriter stream_;
  Word* to_ = nullptr;
  Nanos base_ = -1;
  bool has_changes_ = false;

  // The size of the sites that the open block uses, some perhaps counted twice. It is bounded because a block and its
  // sites go into one chunk, and the sites of tracepoints are long.
  std::size_t site_bytes_ = 0;
  std::array<SiteId, 127> sites_in_block_{};

  std::array<std::atomic<Nanos>, 256> pause_changes_;  // the latest pauses and resumes, which alternate
  std::atomic<std::size_t> pause_change_count_ = 0;    // publishes them
  std::atomic<std::uint64_t> lost_ = 0;
};

}  // namespace tacho
