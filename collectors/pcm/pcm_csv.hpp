// Turns the CSV of a PCM tool into counter events, as it arrives.
//
// A line whose first cell is Date or Time names the columns, and the one before it says where each was measured. Old
// versions separate with a semicolon, and name a place only over its first column. pcm-raw can also give each event a
// row of its own. It must live in a Mapped.
#pragma once

#include <array>
#include <cstdint>

#include "collectors/common/sink.hpp"
#include "collectors/pcm/pcm_columns.hpp"

namespace tacho {

class PcmCsv {
 public:
  static constexpr std::size_t kMaxLine = 256 << 10;
  static constexpr std::size_t kMaxTracks = 4096;

  // One instant, on the trace's clock and in nanoseconds since 1970.
  struct Now {
    Nanos time;
    Nanos wall;
  };

  // The tool must write its times in UTC. `raw_events` must outlive this.
  PcmCsv(EventSink& sink, PcmTool tool, std::string_view raw_events, Nanos start)
      : sink_(sink), tool_(tool), raw_events_(raw_events), last_time_(start) {}

  void feed(std::string_view text, Now now);

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  // The number of rows that were too long, or did not fit the headings.
  [[nodiscard]] std::uint64_t bad_rows() const { return bad_rows_; }
  [[nodiscard]] bool has_too_many_tracks() const { return too_many_tracks_; }

 private:
  struct Line {
    std::size_t size;
    std::array<char, kMaxLine> chars;

    void assign(std::string_view text) { size = text.copy(chars.data(), chars.size()); }
    [[nodiscard]] std::string_view view() const { return {chars.data(), size}; }
  };

  struct Track {
    std::uint64_t key;  // 0 in a free slot
    std::uint64_t name_key;
    SiteId site;
    int exponent;
  };

  void take_line(std::string_view line, Now now);
  void take_row(std::string_view row, Now now);
  [[nodiscard]] std::size_t cells_in(std::string_view line) const;
  const Track* track_of(std::size_t column, std::string_view upper, std::string_view lower);
  bool put(const Track& track, std::string_view cell);

  EventSink& sink_;
  PcmTool tool_;
  std::string_view raw_events_;
  Nanos last_time_;
  char separator_ = ',';
  std::size_t columns_ = 0;
  bool by_event_ = false;
  bool skipping_ = false;  // the rest of this line
  bool too_many_tracks_ = false;
  std::uint64_t rows_ = 0;
  std::uint64_t bad_rows_ = 0;
  std::size_t track_count_ = 0;
  Line partial_;
  Line previous_;
  Line upper_;
  Line lower_;
  std::array<Track, 2 * kMaxTracks> tracks_;
};

}  // namespace tacho
