// The stream that the collectors write to. One thread at a time, with signals blocked.
#pragma once

#include "collectors/sink.hpp"
#include "sdk/compressor.hpp"
#include "sdk/site_table.hpp"
#include "sdk/stream_writer.hpp"

namespace tacho {

class CollectorStream final : public EventSink {
 public:
  CollectorStream(StreamContext& context, SiteTable& sites, SweepHost& host)
      : context_(context), sites_(sites), host_(host) {}

  // Before any thread's stream. False if there is no room.
  bool open() { return stream_.open(context_, 0, kCollectorStream, "", 0, Pool::Need::urgent); }

  // Whether anything worth writing has come since the last call.
  bool take_news() { return std::exchange(news_, false); }

  SiteId site(const SiteDescription& description) override { return sites_.add(description); }
  std::size_t open_batch(std::size_t wanted) override;
  void add(SiteId site, Nanos time, std::initializer_list<Word> values) override;
  void add_named(SiteId site, Nanos time, std::string_view name, std::initializer_list<Word> values) override;
  void close_batch(bool news) override;

 private:
  [[nodiscard]] Block& block() const { return *context_.buffer.block(stream_.block()); }
  void add_head(SiteId site, Nanos time);

  StreamContext& context_;
  SiteTable& sites_;
  SweepHost& host_;
  StreamWriter stream_;
  Word* to_ = nullptr;
  Nanos base_ = -1;
  bool news_ = false;
};

}  // namespace tacho
