#include "analysis/edit/ordered_walk.hpp"

#include <algorithm>
#include <limits>
#include <list>
#include <map>
#include <tuple>
#include <unordered_map>

namespace tacho {
namespace {

class Walk {
 public:
  Walk(StoredTrace& source, Nanos until, StreamVisitor& visitor) : source_(source), until_(until), visitor_(visitor) {}

  void load(const ChunkPlace& place) {
    const std::shared_ptr<const DecodedChunk> chunk = source_.decode(place);
    for (std::size_t number = 0; chunk && number < chunk->directory.segments.size(); ++number) {
      const Segment& segment = chunk->directory.segments[number];
      if (segment.start >= until_) continue;
      if (!segment.of_collector()) {
        waiting_.emplace(Turn{segment.start, place.offset, number}, Cursor{&place, chunk, &segment});
        continue;
      }
      StoredEvents events(*chunk, segment);
      for (const StoredEvent* event = nullptr; (event = events.next()) != nullptr && event->time < until_;) {
        visitor_.collector_event(*event);
      }
    }
  }

  // No chunk that is still to be loaded has anything before `time`.
  void advance(Nanos time) {
    while (!waiting_.empty() && std::get<0>(waiting_.begin()->first) < time)
      step(waiting_.extract(waiting_.begin()), time);
  }

 private:
  struct Cursor {
    const ChunkPlace* place;
    std::shared_ptr<const DecodedChunk> chunk;
    const Segment* segment;
    std::unique_ptr<StoredEvents> events = {};  // once it is its stream's turn
    const StoredEvent* next = nullptr;
  };
  using Turn = std::tuple<Nanos, std::uint64_t, std::size_t>;  // a time, and then the place in the file
  using Waiting = std::map<Turn, Cursor>;

  struct Stream {
    Nanos last_time = 0;
    const Segment* active = nullptr;
    std::list<Waiting::node_type> queued;  // they wait for `active`, whatever their times say
  };

  void step(Waiting::node_type node, Nanos limit) {
    Cursor& cursor = node.mapped();
    Stream& stream = streams_[cursor.segment->stream];
    if (stream.last_time >= until_) return;
    if (stream.active != nullptr && stream.active != cursor.segment) return stream.queued.push_back(std::move(node));
    stream.active = cursor.segment;
    visitor_.resume(*cursor.segment, !cursor.events);
    const StoredEvent* due = cursor.next;
    if (!cursor.events) {
      cursor.events = std::make_unique<StoredEvents>(*cursor.chunk, *cursor.segment, stream.last_time);
      cursor.next = cursor.events->next();
    }

    if (!waiting_.empty()) limit = std::min(limit, std::get<0>(waiting_.begin()->first));
    for (; cursor.next != nullptr && !cursor.events->malformed(); cursor.next = cursor.events->next(), due = nullptr) {
      const StoredEvent& event = *cursor.next;
      if ((stream.last_time = event.time) >= until_) {
        stream.queued.clear();
        return visitor_.reached_end();
      }
      if (due == nullptr && event.time >= limit && event.site != nullptr && event.site->has_id) {
        std::get<0>(node.key()) = event.time;
        waiting_.insert(std::move(node));
        return;
      }
      visitor_.thread_event(event);
    }
    if (cursor.events->malformed()) source_.note_malformed(*cursor.place);
    stream.active = stream.queued.empty() ? nullptr : stream.queued.front().mapped().segment;
    if (stream.queued.empty()) return;
    waiting_.insert(std::move(stream.queued.front()));
    stream.queued.pop_front();
  }

  StoredTrace& source_;
  Nanos until_;
  StreamVisitor& visitor_;
  Waiting waiting_;
  std::unordered_map<std::uint64_t, Stream> streams_;
};

}  // namespace

void walk_until(StoredTrace& source, std::span<const ChunkPlace> chunks, Nanos until, StreamVisitor& visitor,
                const std::function<void(const ChunkPlace&)>& loaded) {
  std::vector<const ChunkPlace*> by_time;
  for (const ChunkPlace& place : chunks) {
    if (place.header.first < until) by_time.push_back(&place);
  }
  std::ranges::stable_sort(by_time, {}, [](const ChunkPlace* place) { return place->header.first; });

  Walk walk(source, until, visitor);
  for (const ChunkPlace* place : by_time) {
    walk.advance(place->header.first);
    walk.load(*place);
    loaded(*place);
  }
  walk.advance(std::numeric_limits<Nanos>::max());
}

}  // namespace tacho
