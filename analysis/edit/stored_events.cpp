#include "analysis/edit/stored_events.hpp"

#include <algorithm>

#include "formats/read/chunk_loader.hpp"

namespace tacho {

std::vector<ChunkList> chunks_by_recording(const Trace& trace) {
  std::vector<ChunkList> lists(trace.recordings().size());
  for (std::size_t number = 0; const ChunkPlace& place : trace.chunks()) lists[place.recording].push_back(number++);
  return lists;
}

void visit_chunks(Trace& trace, std::span<const std::size_t> chunks,
                  const std::function<void(const ChunkPlace&, const DecodedChunk&)>& visit, DecodedStreams streams) {
  std::vector<PlannedChunk> plan;
  for (const std::size_t number : chunks) {
    DecodeRequest& request = plan.emplace_back(PlannedChunk{&trace.chunks()[number], 0, {}}).request;
    if (streams == DecodedStreams::all) continue;
    for (const ChunkOutline::SegmentOutline& segment : trace.outlines()[number].segments)
      request.skipped_segments.push_back(streams == DecodedStreams::none || !segment.of_collector);
  }
  ChunkLoader loader(trace, std::move(plan));
  for (const std::size_t number : chunks) {
    if (const std::shared_ptr<const DecodedChunk> chunk = loader.take()) visit(trace.chunks()[number], *chunk);
  }
}

void visit_whole_chunk(Trace& trace, const ChunkPlace& place, const std::function<void(const DecodedChunk&)>& visit) {
  if (const std::shared_ptr<const DecodedChunk> chunk = ChunkLoader(trace, {{&place, 0, {}}}).take()) visit(*chunk);
}

std::uint64_t StoredEvent::number(Field field) const {
  const auto found = std::ranges::find(fields, field, &Argument::field);
  return found != fields.end() ? found->bits : 0;
}

void StoredEvent::set_number(Field field, std::uint64_t value) {
  const auto found = std::ranges::find(fields, field, &Argument::field);
  if (found != fields.end()) found->bits = value;
}

StoredEvent& StoredEvents::read(bool with_fields) {
  event_.site = site();
  event_.time = time();
  event_.index = index();
  const std::size_t sites = chunk_.directory.sites.size();
  event_.name.bytes = code() >= sites ? chunk_.event_names[code() - sites].text : std::string_view();
  event_.name.cut = chunk_.meanings[code()].name_cut;
  event_.fields.clear();
  if (with_fields && site() != nullptr && !site()->fields.empty()) chunk_.read_arguments(node(), event_.fields, true);
  return event_;
}

}  // namespace tacho
