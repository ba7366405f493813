// Makes an events chunk of events that were read from others. Its ticks are nanoseconds.
#pragma once

#include <array>
#include <limits>
#include <string>
#include <unordered_map>

#include "analysis/edit/growing_bytes.hpp"
#include "analysis/edit/stored_trace.hpp"

namespace tacho {

class ChunkBuilder {
 public:
  // All sites are of this vocabulary. `wall_offset` is nanoseconds since 1970 less the time.
  ChunkBuilder(const Vocabulary& vocabulary, Nanos wall_offset) : vocabulary_(vocabulary), wall_offset_(wall_offset) {}

  // Uses the segment's stream, flags, tid, names, first index, start, depth and open scopes.
  void open_segment(const Segment& segment);
  // A time that falls is raised to the one before.
  void add(const StoredEvent& event);
  void close_segment();

  // Whether the next segment should go to another chunk.
  [[nodiscard]] bool full() const;

  // Returns the payload, and fills in the header's times and count. Throws if the chunk is past the format's limits.
  std::string finish(ChunkHeader& header);

 private:
  std::size_t number_of(const Site& site);
  void add_time(Nanos time, Column low);
  void add_fields(const StoredEvent& event, std::size_t site);
  void add_value(const Argument& value, std::uint64_t& prediction);
  void add_bytes(const Argument& value);
  void write_directory();
  [[nodiscard]] std::size_t plain_size() const;

  const Vocabulary& vocabulary_;
  Nanos wall_offset_;
  std::array<GrowingBytes, kColumns> columns_;
  std::unordered_map<const Site*, std::size_t> site_numbers_;
  GrowingBytes site_list_;
  GrowingBytes segment_list_;
  std::size_t segments_ = 0;
  std::uint32_t program_events_ = 0;
  Nanos first_ = std::numeric_limits<Nanos>::max();
  Nanos last_ = 0;

  // The open segment's entry lacks only its number of events, which goes between these.
  GrowingBytes entry_head_;
  GrowingBytes entry_tail_;
  std::uint64_t events_ = 0;
  Nanos time_ = 0;
  bool after_begin_ = false;
  Predictions predictions_;
};

}  // namespace tacho
