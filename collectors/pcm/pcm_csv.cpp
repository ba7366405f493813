#include "collectors/pcm/pcm_csv.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <functional>
#include <optional>

namespace tacho {
namespace {

constexpr std::string_view kDelimiters = ",;\t";

std::string_view take_cell(std::string_view& line, char separator) { return trim(take_until(line, {&separator, 1})); }

bool is_row(std::string_view line) {
  line = trim(line);
  return !line.empty() && line[0] >= '0' && line[0] <= '9';
}

// Returns the number times ten to the `exponent`, scaled in one step to keep its precision. Returns nothing for N/A,
// nan, and the -1 that PCM prints for what it could not measure.
std::optional<double> parse_decimal(std::string_view text, int exponent) {
  if (text.ends_with('%')) text.remove_suffix(1);
  std::string_view fraction = take_until(text, "eE");
  const std::string_view whole = take_until(fraction, ".");
  fraction = fraction.substr(0, 19 - std::min<std::size_t>(whole.size(), 19));
  std::uint64_t digits = 0;
  std::int8_t power = 0;
  if (!parse_number(FixedText<32>::of(whole, fraction), digits) ||
      (!text.empty() && !parse_number(text.substr(text[0] == '+' ? 1 : 0), power))) {
    return std::nullopt;
  }
  exponent += power - static_cast<int>(fraction.size());
  double scale = 1;
  for (int step = 0; step < std::max(exponent, -exponent); ++step) scale *= 10;
  return exponent < 0 ? static_cast<double>(digits) / scale : static_cast<double>(digits) * scale;
}

// Parses 2017-04-14 and 13:52:31.359.
std::optional<Nanos> parse_instant(std::string_view date, std::string_view time) {
  std::array<std::uint16_t, 5> parts{};
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (!parse_number(take_until(index < 3 ? date : time, "-:"), parts[index])) return std::nullopt;
  }
  const auto [year, month, day, hour, minute] = parts;
  const std::optional<double> nanos = parse_decimal(time, 9);
  if (!nanos || *nanos > 61e9 || year < 1970 || year > 2200) return std::nullopt;
  const std::chrono::sys_days midnight = std::chrono::year(year) / month / day;
  return ((midnight.time_since_epoch().count() * Nanos{24} + hour) * 60 + minute) * 60 * kSecond +
         static_cast<Nanos>(*nanos);
}

std::uint64_t key_of(std::string_view text) { return std::hash<std::string_view>()(text) | 1; }

}  // namespace

std::size_t PcmCsv::cells_in(std::string_view line) const {
  return static_cast<std::size_t>(std::ranges::count(line, separator_)) + (trim(line).ends_with(separator_) ? 0 : 1);
}

void PcmCsv::feed(std::string_view text, Now now) {
  while (!text.empty()) {
    const bool ends = text.find('\n') != std::string_view::npos;
    const std::string_view piece = take_until(text, "\n");
    if (!skipping_ && piece.size() > kMaxLine - partial_.size) {
      ++bad_rows_;
      skipping_ = true;
    }
    if (!skipping_) {
      partial_.size += piece.copy(partial_.chars.data() + partial_.size, piece.size());
      // pcm ends a row only when it begins the next, so one that has all its cells is taken without waiting.
      const std::string_view line = partial_.view();
      skipping_ = ends || (is_row(line) && line.ends_with(separator_) && cells_in(line) == columns_);
      if (skipping_) take_line(line, now);
    }
    if (skipping_) partial_.size = 0;
    if (ends) skipping_ = false;
  }
}

void PcmCsv::take_line(std::string_view line, Now now) {
  if (is_row(line)) return take_row(line, now);
  const std::size_t first_end = line.find_first_of(kDelimiters);
  if (first_end == std::string_view::npos) return;
  const std::string_view first = trim(line.substr(0, first_end));
  if (!equal_ignoring_case(first, "Date") && !equal_ignoring_case(first, "Time")) return previous_.assign(line);

  separator_ = line[first_end];
  columns_ = cells_in(line);
  lower_.assign(line);
  upper_.assign(previous_.view());
  by_event_ = false;
  while (!line.empty()) by_event_ |= take_cell(line, separator_) == "Event";
}

void PcmCsv::take_row(std::string_view row, Now now) {
  // A cell under the wrong heading would be a false number. An event's row stops after its last cell.
  const std::size_t cells = cells_in(row);
  if (cells > columns_ || (cells < columns_ && !by_event_ && !(cells + 1 == columns_ && row.ends_with(separator_)))) {
    ++bad_rows_;
    return;
  }

  std::string_view uppers = upper_.view();
  std::string_view lowers = lower_.view();
  std::string_view place;
  std::string_view date;
  std::string_view event;
  bool gave = false;
  for (std::size_t column = 0; !row.empty(); ++column) {
    if (const std::string_view upper = take_cell(uppers, separator_); !upper.empty()) place = upper;
    const std::string_view lower = take_cell(lowers, separator_);
    const std::string_view cell = take_cell(row, separator_);
    if (equal_ignoring_case(lower, "Date")) {
      date = cell;
    } else if (equal_ignoring_case(lower, "Time")) {
      // A row can be read late, so its own time counts, unless the wall clock has been set since.
      const Nanos age = now.wall - parse_instant(date, cell).value_or(now.wall);
      last_time_ =
          age >= 0 && age <= now.time - last_time_ + kMillisecond ? std::max(now.time - age, last_time_) : now.time;
    } else if (lower == "Event") {
      event = cell;
    } else if (!cell.empty() && !lower.empty() && lower != "ms" && lower != "InvariantTSC") {
      const Track* track =
          by_event_ ? track_of(column, place.empty() ? lower : place, event) : track_of(column, place, lower);
      gave |= track != nullptr && put(*track, cell);
    }
  }
  if (gave) ++rows_;
}

const PcmCsv::Track* PcmCsv::track_of(std::size_t column, std::string_view upper, std::string_view lower) {
  const std::uint64_t key = key_of(Message::of(column, '\n', upper, '\n', lower));
  std::size_t slot = key / 2 % tracks_.size();
  while (tracks_[slot].key != 0 && tracks_[slot].key != key) slot = (slot + 1) % tracks_.size();
  if (tracks_[slot].key == key) return &tracks_[slot];
  too_many_tracks_ |= track_count_ == kMaxTracks;
  if (too_many_tracks_) return nullptr;

  const PcmColumn meaning = describe_pcm_column(tool_, raw_events_, upper, lower);
  Message name =
      Message::of("pcm:", name_of(tool_), '/', meaning.place, meaning.place.empty() ? "" : "/", meaning.name);
  const std::uint64_t name_key = key_of(name);
  if (const auto same_names = std::ranges::count(tracks_, name_key, &Track::name_key); same_names > 0) {
    name.append(" #", same_names + 1);
  }
  const std::array fields = {
      FieldDescription{"value", tool_ == PcmTool::raw ? FieldType::unsigned_integer : FieldType::real}};
  const SiteId site = sink_.site({.flags = kOwnSite,
                                  .type = "counter",
                                  .name = name,
                                  .fields = fields,
                                  .category = "machine",
                                  .unit = meaning.unit,
                                  .detail = meaning.is_delta ? "delta" : "absolute"});
  ++track_count_;
  return &(tracks_[slot] = {key, name_key, site, meaning.exponent});
}

bool PcmCsv::put(const Track& track, std::string_view cell) {
  Word value = 0;
  if (tool_ == PcmTool::raw) {
    if (!parse_number(cell, value)) return false;
  } else {
    const std::optional<double> real = parse_decimal(cell, track.exponent);
    if (!real) return false;
    value = std::bit_cast<Word>(*real);
  }
  sink_.add_record({track.site, last_time_, {value}});
  return true;
}

}  // namespace tacho
