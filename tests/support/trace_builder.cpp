#include "tests/support/trace_builder.hpp"

#include <map>
#include <stdexcept>

#include "formats/write/about.hpp"
#include "formats/write/segment_encoder.hpp"

namespace tacho::test {

Value unsigned_value(std::string key, std::uint64_t value) {
  return {std::move(key), FieldType::unsigned_integer, value, {}};
}
Value signed_value(std::string key, std::int64_t value) {
  return {std::move(key), FieldType::signed_integer, static_cast<std::uint64_t>(value), {}};
}
Value real_value(std::string key, double value) {
  return {std::move(key), FieldType::real, std::bit_cast<std::uint64_t>(value), {}};
}
Value bool_value(std::string key, bool value) { return {std::move(key), FieldType::boolean, value ? 1U : 0U, {}}; }
Value string_value(std::string key, std::string value) {
  return {std::move(key), FieldType::string, 0, std::move(value)};
}

struct TraceBuilder::State {
  struct Pending {
    Unit slot;
    std::vector<Word> words;
  };

  static constexpr std::size_t kPoolBytes = 1 << 30;
  static constexpr Unit kBlock = 1 << 19;  // the slots and their spilled details lie below it

  BufferLayout layout{kPoolBytes, 64 << 20};
  Mapping memory = Mapping::anonymous(layout.size);
  Buffer buffer = Buffer::create(memory.bytes(), layout);
  Mapped<ChunkEncoder> encoder = Mapped<ChunkEncoder>::make(buffer);
  ByteWriter about{buffer.about(0)};
  std::map<std::string, SiteId> sites;
  std::vector<std::uint8_t> site_room = std::vector<std::uint8_t>(4 * kMaxText);
  std::vector<Pending> streams;
  Unit next_unit = 1;
  std::string chunks;
  std::uint64_t sequence = 0;
  std::uint64_t commits = 0;
  Nanos latest = 1;

  Stream add_stream(std::uint32_t tid, std::uint32_t flags, const std::string& name) {
    StreamSlot& slot = *buffer.stream(next_unit);
    slot.id = streams.size();
    slot.tid = tid;
    slot.flags = flags;
    slot.checkpoints[1].chunks = Checkpoint::kUncommitted;
    streams.push_back({next_unit++, {}});
    if (name.size() < sizeof slot.name) {
      slot.set_name(name);
    } else {
      streams.back().words.push_back(record_head(kThreadName));
      add_text(streams.back().words, name);
    }
    return streams.size() - 1;
  }

  static void add_text(std::vector<Word>& words, const std::string& text) {
    const RecordText record{std::string_view(text).substr(0, kMaxText), text.size() > kMaxText ? kBytesCut : 0};
    words.resize(words.size() + record.words());
    record.write(words.data() + words.size() - record.words());
  }

  // Keeps the base where it can, as a recording thread does, so that the encoder's short way is taken too.
  std::vector<Word>& start_record(Stream stream, Nanos time, SiteId code) {
    std::vector<Word>& words = streams.at(stream).words;
    Nanos& base = bases[stream];
    if (words.empty() || base == 0 || time < base || time - base >= 1LL << 32) {
      base = time;
      words.insert(words.end(), {record_head(kRebase), static_cast<Word>(time)});
    }
    words.push_back(record_head(code, static_cast<std::uint64_t>(time - base)));
    latest = std::max(latest, time);
    return words;
  }
  std::map<Stream, Nanos> bases;

  SiteId site(const SiteDescription& description) {
    ByteWriter entry(site_room);
    description.encode(entry);
    const auto [at, added] = sites.try_emplace(std::string(as_text(entry.written())));
    if (added) at->second = buffer.add_site(entry.written());
    return at->second;
  }

  void next_chunk() {
    if (!encoder->empty()) {
      std::optional<Chunk> chunk = encoder->finish_chunk();
      if (!chunk) throw std::runtime_error("the encoder failed");
      chunk->header.sequence = sequence++;
      chunks.append(as_text(chunk->header.encode())).append(as_text(chunk->payload));
    }
    encoder->start_chunk();
  }

  void encode(Pending& stream) {
    Block& block = *buffer.block(kBlock);
    block.units = static_cast<std::uint32_t>(layout.units - kBlock);
    block.state = stream.words.size();
    std::copy(stream.words.begin(), stream.words.end(), block.words());
    stream.words.clear();

    StreamCursor& cursor = encoder->cursor();
    cursor.load(buffer, stream.slot, commits);
    cursor.position.block = kBlock;
    cursor.position.word = 0;
    if (encoder->full()) next_chunk();
    while (!SegmentEncoder::add_stream(*encoder, ChunkEncoder::Reach::everything)) next_chunk();

    StreamSlot& slot = *buffer.stream(stream.slot);
    Checkpoint& idle = slot.checkpoints[1 - slot.valid_checkpoint(commits)];
    const std::size_t details = cursor.details_size(buffer);
    const bool spills = details > idle.inline_details.size();
    cursor.store(buffer, idle, spills ? next_unit : 0);
    if (spills) next_unit += static_cast<Unit>(details / kUnitBytes + 1);
    idle.chunks = ++commits;
  }
};

TraceBuilder::TraceBuilder(std::uint32_t pid, std::uint64_t recording) : state_(std::make_unique<State>()) {
  state_->buffer.header().recording = recording;
  state_->buffer.add_anchor({Ticks{1}, 1, 1});
  about({"process", std::to_string(pid), "made", "host"});
  about({"start", "1", "1"});
  about({"clock", "os", "clock_gettime"});
  about({"mode", "stream"});
}

TraceBuilder::~TraceBuilder() = default;

TraceBuilder::Stream TraceBuilder::thread(std::uint32_t tid, const std::string& name) {
  return state_->add_stream(tid, 0, name);
}
TraceBuilder::Stream TraceBuilder::collector() { return state_->add_stream(0, kCollectorStream, ""); }

void TraceBuilder::add(Stream stream, Nanos time, const Made& event) {
  const bool collected = state_->buffer.stream(state_->streams.at(stream).slot)->flags == kCollectorStream;
  const bool outlives_thread =
      event.type == "kernel" || event.type == "sample" || event.type == "stack" || event.type == "stall_end";
  const bool about_thread = collected && !outlives_thread && !event.values.empty() && event.values.front().key == "tid";
  const bool own = collected || event.type == "lost" || event.type == "reading" || event.type == "stream_end";
  const bool pairs = event.dynamic && !collected;
  std::vector<FieldDescription> fields;
  for (const Value& value : event.values) fields.push_back({value.key, value.type});
  if (pairs) fields = {{"", FieldType::pairs}};
  if (event.type == "lost") state_->buffer.header().lost += event.values.at(0).bits;

  const std::uint32_t flags = (event.type == "begin" || event.type == "async_scope" ? kOpensScope : 0U) |
                              (event.dynamic ? kNamedByEvent : 0U) | (about_thread ? kAboutThread : 0U) |
                              (own ? kOwnSite : 0U);
  const SiteId site = state_->site({.flags = flags,
                                    .type = event.type,
                                    .name = event.dynamic ? std::string_view() : event.name,
                                    .fields = fields,
                                    .category = event.category,
                                    .unit = event.unit,
                                    .detail = event.detail});
  std::vector<Word>& words = state_->start_record(stream, time, site);
  if (event.dynamic) State::add_text(words, event.name);
  if (pairs) words.push_back(event.values.size());
  for (const Value& value : event.values) {
    if (pairs) {
      State::add_text(words, value.key);
      words.push_back(static_cast<Word>(value.type));
    }
    if (storage_of(value.type) == FieldStorage::bytes) {
      State::add_text(words, value.bytes);
    } else {
      words.push_back(value.bits);
    }
  }
}

void TraceBuilder::begin(Stream stream, Nanos time, const std::string& name, const std::vector<Value>& values) {
  add(stream, time, {"begin", name, values});
}

void TraceBuilder::end(Stream stream, Nanos time) { state_->start_record(stream, time, kEnd); }

void TraceBuilder::end_thread(Stream stream, Nanos time) { add(stream, time, {"stream_end"}); }

void TraceBuilder::about(const std::vector<std::string>& record) {
  state_->about.varint(record.size());
  for (const std::string& text : record) state_->about.string(text);
  state_->buffer.header().about_sizes[0] = static_cast<std::uint32_t>(state_->about.size());
}

void TraceBuilder::cut_chunk() {
  const Nanos now = ++state_->latest;
  state_->buffer.add_anchor({Ticks{static_cast<std::uint64_t>(now)}, now, now});
  state_->encoder->start_chunk();
  for (State::Pending& stream : state_->streams) {
    if (!stream.words.empty()) state_->encode(stream);
  }
  state_->next_chunk();
}

std::string TraceBuilder::finish(const std::string& ending) {
  cut_chunk();
  std::vector<std::uint8_t> room(kMaxAboutBytes);
  std::string body(as_text(make_about_chunk(state_->buffer, {}, room)));
  body += state_->chunks;
  body += as_text(make_about_chunk(state_->buffer, {0, state_->sequence, {ending, state_->latest}}, room));
  const FileHeader header{.recording = state_->buffer.header().recording, .length = FileHeader::kSize + body.size()};
  return std::string(as_text(header.encode())) + body;
}

}  // namespace tacho::test
