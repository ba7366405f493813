#include "analysis/edit/chunk_builder.hpp"

#include <zstd.h>

#include <algorithm>
#include <stdexcept>

#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::size_t kFullBytes = 1 << 20;
constexpr std::size_t kFullList = 4096;

void write_column(std::string_view plain, GrowingBytes& out) {
  out.varint(plain.size());
  std::string frame(plain.empty() ? 0 : ZSTD_compressBound(plain.size()), '\0');
  if (!plain.empty()) {
    const std::size_t size = ZSTD_compress(frame.data(), frame.size(), plain.data(), plain.size(), 1);
    if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
    frame.resize(size);
  }
  out.string(frame);
}

std::string entry_of(const Site& site, std::string_view name) {
  std::vector<FieldDescription> fields;
  fields.reserve(site.fields.size());
  for (const SiteField& field : site.fields) fields.push_back({field.name, field.type});
  const SiteDescription description{site.flags, site.type_name, name,          fields,    site.category,
                                    site.unit,  site.file,      site.function, site.line, site.detail};
  for (std::vector<std::uint8_t> room(256);; room.resize(4 * room.size())) {
    ByteWriter out(room);
    description.encode(out);
    if (out.ok()) return std::string(as_text(out.written()));
  }
}

}  // namespace

std::size_t ChunkBuilder::number_of(const Site& site) {
  const auto [entry, is_new] = site_numbers_.try_emplace(&site, site_numbers_.size());
  if (is_new) site_list_.string(entry_of(site, vocabulary_.names().text(site.name)));
  return entry->second;
}

void ChunkBuilder::open_segment(const Segment& segment) {
  entry_head_ = entry_tail_ = {};
  entry_head_.varint(segment.stream);
  entry_head_.varint(segment.flags);
  entry_head_.varint(segment.tid);
  entry_head_.string(segment.os_name);
  entry_head_.string(segment.given_name);
  entry_head_.varint(segment.first_index);

  const auto start = static_cast<std::uint64_t>(segment.start);
  const std::uint64_t step = 1;
  for (const std::uint64_t number : {start, start, step}) entry_tail_.varint(number);
  entry_tail_.varint(kColumns - kCodes);
  for (const GrowingBytes& column : std::span(columns_).subspan(kCodes)) entry_tail_.varint(column.size());
  entry_tail_.varint(segment.depth);
  entry_tail_.varint(segment.open.size());
  for (const ListedScope& scope : segment.open) {
    entry_tail_.varint(number_of(*scope.site));
    entry_tail_.varint(scope.index);
    entry_tail_.varint(static_cast<std::uint64_t>(scope.begin));
    entry_tail_.string(scope.name);
  }

  events_ = 0;
  time_ = segment.start;
  after_begin_ = false;
  predictions_ = {};
  first_ = std::min(first_, time_);
}

void ChunkBuilder::close_segment() {
  entry_head_.varint(events_);
  entry_head_.bytes(entry_tail_.view());
  segment_list_.string(entry_head_.view());
  ++segments_;
  last_ = std::max(last_, time_);
}

void ChunkBuilder::add(const StoredEvent& event) {
  ++events_;
  const bool ends_leaf = std::exchange(after_begin_, event.is(EventType::begin)) && event.site == nullptr;
  if (event.site == nullptr || (event.site->flags & kOwnSite) == 0) ++program_events_;
  if (event.site == nullptr) {
    columns_[kCodes].fixed(kEndCode);
    return add_time(event.time, ends_leaf ? kLeafLow : kGapLow);
  }

  const std::size_t site = number_of(*event.site);
  columns_[kCodes].fixed(static_cast<std::uint8_t>(std::min<std::size_t>(site + 1, kEscape)));
  if (site + 1 >= kEscape) columns_[kExtra].varint(site);
  add_time(event.time, kGapLow);
  if ((event.site->flags & kNamedByEvent) != 0) add_bytes(event.name);
  add_fields(event, site);
}

void ChunkBuilder::add_time(Nanos time, Column low) {
  const auto delta = static_cast<std::uint64_t>(std::max(time, time_) - time_);
  time_ = std::max(time, time_);
  const bool escaped = delta >> 8 >= kEscape;
  columns_[low].fixed(static_cast<std::uint8_t>(escaped ? 0 : delta));
  columns_[low + 1].fixed(static_cast<std::uint8_t>(escaped ? kEscape : delta >> 8));
  if (escaped) columns_[kExtra].varint(delta);
}

// The decoder puts pairs in their field's place. They reach to the next value whose key is a field's own string.
void ChunkBuilder::add_fields(const StoredEvent& event, std::size_t site) {
  const std::vector<SiteField>& fields = event.site->fields;
  auto value = event.fields.begin();
  for (std::size_t number = 0; number < fields.size(); ++number) {
    if (storage_of(fields[number].type) != FieldStorage::pairs) {
      add_value(*value++, predictions_.at(site, number));
      continue;
    }
    const auto is_field = [&](const Argument& argument) {
      return std::ranges::any_of(fields,
                                 [&](const SiteField& field) { return field.name.data() == argument.key.data(); });
    };
    const auto pairs = std::min<std::size_t>(std::find_if(value, event.fields.end(), is_field) - value, kMaxFields);
    columns_[kValues].varint(pairs);
    for (std::size_t pair = 0; pair < pairs; ++pair, ++value) {
      std::uint64_t none = 0;
      add_bytes({.key = {}, .bytes = value->key});
      columns_[kValues].fixed(value->type);
      add_value(*value, none);
    }
  }
}

void ChunkBuilder::add_value(const Argument& value, std::uint64_t& prediction) {
  switch (storage_of(value.type)) {
    case FieldStorage::integer:
      return columns_[kValues].zigzag(value.bits - std::exchange(prediction, value.bits));
    case FieldStorage::fixed:
      return columns_[kValues].fixed(value.bits);
    default:
      return add_bytes(value);
  }
}

void ChunkBuilder::add_bytes(const Argument& value) {
  columns_[kValues].varint(value.bytes.size() << kBytesFlagBits | (value.cut ? kBytesCut : 0) |
                           (value.null ? kBytesNull : 0));
  columns_[kText].bytes(value.bytes);
}

std::size_t ChunkBuilder::plain_size() const {
  std::size_t size = site_list_.size() + segment_list_.size();
  for (const GrowingBytes& column : columns_) size += column.size();
  return size;
}

bool ChunkBuilder::full() const {
  return plain_size() >= kFullBytes || segments_ >= kFullList || site_numbers_.size() >= kFullList;
}

void ChunkBuilder::write_directory() {
  GrowingBytes& out = columns_[kDirectory];
  const auto first = static_cast<std::uint64_t>(first_);
  const auto span = static_cast<std::uint64_t>(last_ - first_) + 1;
  out.varint(2);
  for (const std::uint64_t step : {first, first, first + static_cast<std::uint64_t>(wall_offset_), span, span, span}) {
    out.zigzag(step);
  }
  out.varint(site_numbers_.size());
  out.bytes(std::exchange(site_list_, {}).view());
  out.varint(segments_);
  out.bytes(std::exchange(segment_list_, {}).view());
}

std::string ChunkBuilder::finish(ChunkHeader& header) {
  write_directory();
  GrowingBytes payload;
  payload.varint(kColumns);
  for (const GrowingBytes& column : columns_) write_column(column.view(), payload);
  if (std::max(plain_size(), payload.size()) > kMaxChunkBytes || site_numbers_.size() > kMaxListed) {
    throw std::runtime_error("a chunk of the new trace would be past the format's limit of 16 MiB or 65,536 sites");
  }
  header.first = first_;
  header.last = last_;
  header.events = program_events_;
  return std::string(payload.view());
}

}  // namespace tacho
