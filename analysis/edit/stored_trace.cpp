#include "analysis/edit/stored_trace.hpp"

#include <algorithm>

#include "formats/site.hpp"
#include "tools/system/piped_input.hpp"

namespace tacho {

StoredTrace::StoredTrace(const std::string& path, const Progress& progress) : path_(path) {
  try {
    trace_ = std::make_unique<Trace>(seekable_path(path), progress);
  } catch (const UnreadableTrace& error) {
    throw UnreadableTrace(path + ": " + error.what());
  }
  chunks_.resize(recordings().size());
  for (const ChunkPlace& place : trace_->chunks()) chunks_[place.recording].push_back(place);
}

Bytes StoredTrace::payload(const ChunkPlace& place) { return trace_->payload(place, room_); }

std::unique_ptr<DecodedChunk> StoredTrace::decode(const ChunkPlace& place) {
  auto chunk = std::make_unique<DecodedChunk>();
  if (!chunk->directory.read(payload(place)) || !decode_segments(*chunk, {})) {
    note_malformed(place);
    return nullptr;
  }
  if (std::ranges::any_of(chunk->segments, &DecodedSegment::malformed)) note_malformed(place);
  chunk->look_up_names(trace_->vocabulary());
  return chunk;
}

void StoredTrace::note_malformed(const ChunkPlace& place) { trace_->found_damage().add_malformed(place.offset, true); }

std::uint64_t StoredEvent::number(Field field) const {
  const auto found = std::ranges::find(fields, field, &Argument::field);
  return found != fields.end() ? found->bits : 0;
}

void StoredEvent::set_number(Field field, std::uint64_t value) {
  const auto found = std::ranges::find(fields, field, &Argument::field);
  if (found != fields.end()) found->bits = value;
}

StoredEvent* StoredEvents::next() {
  if (cursor_.done()) return nullptr;
  const std::size_t sites = chunk_.directory.sites.size();
  event_.site = chunk_.meanings[cursor_.code()].site;
  event_.time = cursor_.time();
  event_.name = {};
  event_.fields.clear();
  if (cursor_.code() >= sites) {
    event_.name.bytes = chunk_.event_names[cursor_.code() - sites].text;
    event_.name.cut = chunk_.event_names[cursor_.code() - sites].cut;
  }
  if (event_.site != nullptr) chunk_.read_arguments(cursor_.node(), event_.fields);
  cursor_.advance();
  return &event_;
}

void HeldEvent::hold(const StoredEvent& event) {
  event_ = event;
  // The key of a site's own field stays the site's: that is how it is told from a pair.
  const bool has_pairs = std::ranges::any_of(
      event.site->fields, [](const SiteField& field) { return storage_of(field.type) == FieldStorage::pairs; });
  const auto each_text = [&](const auto& visit) {
    visit(event_.name.bytes);
    for (Argument& argument : event_.fields) {
      visit(argument.bytes);
      const auto names_it = [&](const SiteField& field) { return field.name.data() == argument.key.data(); };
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
