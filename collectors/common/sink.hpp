// Where collectors put their events.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "formats/buffer/records.hpp"
#include "formats/site.hpp"
#include "formats/time.hpp"

namespace tacho {

inline constexpr std::array kLostFields = {FieldDescription{"count"}};
constexpr SiteDescription kLostSite = {.flags = kOwnSite, .type = "lost", .fields = kLostFields};

// Takes single events, which may contain long strings.
class RecordSink {
 public:
  // The site's fields are the numbers, then the strings.
  struct Record {
    SiteId site;
    Nanos time;
    std::initializer_list<Word> numbers;
    std::initializer_list<std::string_view> strings = {};
    std::optional<std::string_view> name = {};  // if the site has none

    [[nodiscard]] std::size_t words() const {
      std::size_t words = kTimedWords + 1 + numbers.size() + (name ? RecordText{*name}.words() : 0);
      for (const std::string_view text : strings) words += RecordText{text}.words();
      return words;
    }
    // Writes what follows the event's head, and returns the word after the last.
    Word* write_fields(Word* to) const {
      if (name) to = RecordText{*name}.write(to);
      for (const Word number : numbers) *to++ = number;
      for (const std::string_view text : strings) to = RecordText{text}.write(to);
      return to;
    }
  };

  // An event for which there is no room is counted as lost.
  virtual void add_record(const Record& record) = 0;
  virtual void add_lost(Nanos time, std::uint64_t count) = 0;

 protected:
  ~RecordSink() = default;
};

class EventSink : public RecordSink {
 public:
  static constexpr std::size_t kMaxValues = 3;
  static constexpr std::size_t kMaxName = 16;

  // Returns 0 if there is no room for it; events of such a site are dropped.
  virtual SiteId site(const SiteDescription& description) = 0;

  // For a record that its collector can write again later. If there is no room, it returns false and counts no loss.
  virtual bool offer_record(const Record& record) {
    add_record(record);
    return true;
  }

  // A batch reaches the trace whole or not at all. Returns how many events it may have: up to `wanted`, and either at
  // least 3 (if so many are wanted) or 0, when there is no room.
  virtual std::size_t open_batch(std::size_t wanted) = 0;
  virtual void add(SiteId site, Nanos time, std::initializer_list<Word> values) = 0;
  virtual void add_named(SiteId site, Nanos time, std::string_view name, std::initializer_list<Word> values) = 0;
  // `has_changes` is false for a batch that only says that nothing happened, which need not be flushed soon.
  virtual void close_batch(bool has_changes) = 0;

 protected:
  ~EventSink() = default;
};

}  // namespace tacho
