#include "analysis/edit/stored_trace.hpp"

#include <algorithm>

#include "formats/site.hpp"
#include "tools/system/piped_input.hpp"

namespace tacho {

StoredTrace::StoredTrace(const std::string& path, const TraceReader::Progress& progress) : path_(path) {
  try {
    index_.emplace(bytes_.emplace(seekable_path(path)), decoder_, damage_, progress);
  } catch (const UnreadableTrace& error) {
    throw UnreadableTrace(path + ": " + error.what());
  }
  chunks_.resize(recordings().size());
  for (const ChunkIndex::Entry* entry = nullptr; (entry = index_->peek()) != nullptr; index_->take()) {
    const std::optional<ChunkHeader> header = ChunkHeader::decode(bytes_->read(entry->offset, ChunkHeader::kSize));
    header ? chunks_[entry->recording].push_back({entry->offset, *header}) : note_malformed({entry->offset, {}});
  }
  for (std::vector<ChunkPlace>& chunks : chunks_) std::ranges::sort(chunks, {}, &ChunkPlace::offset);
}

Bytes StoredTrace::payload(const ChunkPlace& place) {
  return bytes_->read(place.offset + ChunkHeader::kSize, place.header.payload_size);
}

std::unique_ptr<DecodedChunk> StoredTrace::decode(const ChunkPlace& place) {
  std::unique_ptr<DecodedChunk> chunk = decoder_.decode(payload(place), ChunkDecoder::Part::everything);
  if (!chunk) note_malformed(place);
  return chunk;
}

void StoredTrace::note_malformed(const ChunkPlace& place) {
  if (!malformed_.insert(place.offset).second) return;
  damage_.add("the chunk at byte " + std::to_string(place.offset) + " is malformed or past a limit");
}

std::uint64_t StoredEvent::number(std::string_view key) const {
  const auto found = std::ranges::find(fields, key, &Argument::key);
  return found != fields.end() ? found->bits : 0;
}

void StoredEvent::set_number(std::string_view key, std::uint64_t value) {
  const auto found = std::ranges::find(fields, key, &Argument::key);
  if (found != fields.end()) found->bits = value;
}

StoredEvent* StoredEvents::next() {
  if (!decoder_.advance()) return nullptr;
  ++next_index_;
  event_.site = decoder_.site();
  event_.time = decoder_.time();
  event_.name.bytes = {};
  event_.fields.clear();
  if (event_.site == nullptr) return &event_;
  if ((event_.site->flags & kNamedByEvent) != 0) event_.name = decoder_.read_name();
  if (!event_.site->fields.empty()) decoder_.read_fields(event_.fields);
  return &event_;
}

void HeldEvent::hold(const StoredEvent& event) {
  event_ = event;
  // The key of a site's own field stays the site's: that is how it is told from a pair.
  const bool has_pairs = std::ranges::any_of(
      event.site->fields, [](const Field& field) { return storage_of(field.type) == FieldStorage::pairs; });
  const auto each_text = [&](const auto& visit) {
    visit(event_.name.bytes);
    for (Argument& argument : event_.fields) {
      visit(argument.bytes);
      const auto names_it = [&](const Field& field) { return field.name.data() == argument.key.data(); };
      if (has_pairs && std::ranges::none_of(event.site->fields, names_it)) visit(argument.key);
    }
  };
  std::size_t size = 0;
  each_text([&](std::string_view text) { size += text.size(); });
  text_.resize(size);
  char* to = text_.data();
  each_text([&](std::string_view& text) {
    text = {to, text.copy(to, text.size())};
    to += text.size();
  });
}

}  // namespace tacho
