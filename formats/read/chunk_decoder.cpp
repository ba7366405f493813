#include "formats/read/chunk_decoder.hpp"

#include <tsl/robin_set.h>

#include <algorithm>

#include "formats/read/interner.hpp"
#include "formats/read/scratch.hpp"
#include "platform/compiler.hpp"

namespace tacho {
namespace {

// Runs of fewer nodes are as quick to walk as to look up.
constexpr std::ptrdiff_t kShortestListedRun = 8;

// The memory for nodes is reused, and may last have been read by a core that shares no cache with this one.
constexpr std::ptrdiff_t kPrefetchedNodes = 48;

// A thread reads a chunk's sites in no order, and thousands of ChunkSites would not fit the cache.
struct SiteTraits {
  std::uint16_t name_hash;
  bool opens : 1;
  bool is_plain : 1;
  bool has_payload : 1;
};

struct BegunScope {
  Node* node;                      // null for a scope from before the segment
  std::uint32_t earlier_siblings;  // the time in them, so far as they are plain
  std::uint16_t name_hash;
};

// The low and high bytes of one kind of delta.
struct DeltaColumns {
  const std::uint8_t* low;
  const std::uint8_t* end;
  std::ptrdiff_t to_high;
};

// The ticks from one anchor to the next, and their times.
struct AnchorSpan {
  Anchor anchor;
  Rate rate;
  std::uint64_t length = 0;  // 0 if there is no such span
};

TACHO_NEVER_INLINE AnchorSpan span_around(Ticks tick, const Segment& segment, const std::vector<Anchor>& anchors) {
  if (segment.of_collector()) return {{}, {}, count(tick) <= kMaxTime ? kMaxTime + 1 : 0};
  const auto after = std::ranges::upper_bound(anchors, tick, {}, &Anchor::tick);
  if (after == anchors.begin() || tick > anchors.back().tick) return {};
  if (after == anchors.end()) return {after[-1], {}, 1};
  return {after[-1], Rate(after[-1], *after), after->tick - after[-1].tick};
}

// Adds up a segment's deltas to the times of its events. As a local variable, it stays in registers.
struct EventTimes {
  // Returns false if the segment has no valid time here.
  TACHO_ALWAYS_INLINE bool advance(DeltaColumns& from) {
    if (from.low == from.end) [[unlikely]]
      return false;
    const unsigned high = from.low[from.to_high];
    const unsigned low = *from.low++;
    if (high != kEscape) [[likely]] {
      ticks += (high * 256 + low) * step;
    } else {
      ticks += extra.varint(kMaxTime);
    }
    if (ticks >= span.length) [[unlikely]] {
      const Ticks tick = span.anchor.tick + ticks;
      span = span_around(tick, segment, anchors);
      if (span.length == 0) return false;
      ticks = tick - span.anchor.tick;
    }
    time = std::max(span.anchor.time + span.rate.nanos(ticks), start);
    return true;
  }

  const Segment& segment;
  const std::vector<Anchor>& anchors;
  ByteReader& extra;
  const std::uint64_t step = segment.step;
  const Nanos start = segment.start;
  std::uint64_t ticks = count(segment.first_tick);  // since the span's anchor
  AnchorSpan span = {};
  Nanos time = 0;
};

// Memory that is kept from chunk to chunk.
struct DecoderScratch {
  std::vector<SiteTraits> traits;  // by code
  Mapping stack;                   // of BegunScopes, with room for every event to be one
  std::vector<std::uint32_t> open_by_name_hash = std::vector<std::uint32_t>(UINT16_MAX + 1);
};

// Gives each distinct name that the chunk's events carry a code.
class EventNameCodes {
 public:
  explicit EventNameCodes(DecodedChunk& chunk) : chunk_(chunk), known_(0, Hash{&chunk}, Equal{&chunk}) {}

  TACHO_ALWAYS_INLINE std::uint32_t code_of(std::uint32_t site_code, std::string_view text, bool cut) {
    if (recent_.empty()) [[unlikely]]
      recent_.resize(kRecentNames);
    const Digest digest = digest_of(site_code, text, cut);
    const std::uint64_t mixed = (digest[0] * kOddMultiplier ^ digest[1] ^ digest[2]) * kOddMultiplier;
    RecentName& recent = recent_[mixed >> std::countl_zero(kRecentNames - 1)];
    const bool is_same =
        ((recent.digest[0] ^ digest[0]) | (recent.digest[1] ^ digest[1]) | (recent.digest[2] ^ digest[2])) == 0;
    if (!is_same || (text.size() > kDigestedBytes && chunk_.event_names[recent.index].text != text)) [[unlikely]]
      recent = {digest, find_or_add(site_code, text, cut)};
    return static_cast<std::uint32_t>(chunk_.directory.sites.size()) + recent.index;
  }

 private:
  // A name's first and last bytes, and then its site, size and flag. For a short name that is all of it.
  using Digest = std::array<std::uint64_t, 3>;
  static constexpr std::size_t kDigestedBytes = 16;
  static constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;

  // A cache in front of the set, which most events find their name in without a call.
  static constexpr std::uint64_t kRecentNames = 16 << 10;
  struct RecentName {
    Digest digest;
    std::uint32_t index;
  };

  template <class Word>
  static Digest ends_of(std::string_view text) {
    std::array<Word, 2> ends{};
    std::memcpy(ends.data(), text.data(), sizeof(Word));
    std::memcpy(&ends[1], text.data() + text.size() - sizeof(Word), sizeof(Word));
    return {ends[0], ends[1]};
  }

  TACHO_ALWAYS_INLINE static Digest digest_of(std::uint32_t site_code, std::string_view text, bool cut) {
    Digest digest = text.size() >= 8   ? ends_of<std::uint64_t>(text)
                    : text.size() >= 4 ? ends_of<std::uint32_t>(text)
                    : text.size() >= 2 ? ends_of<std::uint16_t>(text)
                    : !text.empty()    ? ends_of<std::uint8_t>(text)
                                       : Digest();
    digest[2] = std::uint64_t{site_code} << 32 | text.size() << 2 | (cut ? 3U : 1U);  // never 0, as an empty entry is
    return digest;
  }

  TACHO_NEVER_INLINE std::uint32_t find_or_add(std::uint32_t site_code, std::string_view text, bool cut) {
    std::vector<DecodedChunk::EventName>& names = chunk_.event_names;
    names.push_back({site_code, Interner::hash_of(text), text, cut});
    const auto [found, is_new] = known_.insert(static_cast<std::uint32_t>(names.size() - 1));
    if (!is_new) names.pop_back();
    return *found;
  }

  // Both take indices into event_names.
  struct Hash {
    std::size_t operator()(std::uint32_t index) const {
      return chunk->event_names[index].hash + chunk->event_names[index].site_code;
    }
    const DecodedChunk* chunk;
  };
  struct Equal {
    bool operator()(std::uint32_t first, std::uint32_t second) const {
      const DecodedChunk::EventName& a = chunk->event_names[first];
      const DecodedChunk::EventName& b = chunk->event_names[second];
      return a.hash == b.hash && a.site_code == b.site_code && a.cut == b.cut && a.text == b.text;
    }
    const DecodedChunk* chunk;
  };

  DecodedChunk& chunk_;
  tsl::robin_set<std::uint32_t, Hash, Equal> known_;
  std::vector<RecentName> recent_;
};

class SegmentDecoder {
 public:
  SegmentDecoder(DecodedChunk& chunk, const Segment& segment, EventNameCodes& names, DecoderScratch& scratch)
      : chunk_(chunk), segment_(segment), names_(names), scratch_(scratch) {
    for (std::size_t column = kCodes; column < kColumns; ++column) {
      columns_[column] = ByteReader(chunk.directory.column(static_cast<Column>(column)));
      columns_[column].bytes(segment.offsets[column]);
    }
  }

  DecodedSegment decode(Node* first) {
    DecodedSegment decoded;
    decoded.segment = &segment_;
    const Bytes codes = columns_[kCodes].bytes(segment_.events);
    decoded.nodes = {first, is_sound() ? make_nodes(codes, first, decoded.may_recurse) : first};
    decoded.malformed = !is_sound();
    const Node* const after = first + decoded.nodes.size();
    for (const Node* node = first; node != after;) {
      Siblings run{node, node};
      run.extend(node + std::min<std::ptrdiff_t>(after - node, Node::kMostInScope), kNever);
      if (run.after - node >= kShortestListedRun) decoded.runs.push_back(run);
      node = std::max(run.after, node + 1);
    }
    return decoded;
  }

 private:
  [[nodiscard]] bool is_sound() const { return std::ranges::all_of(columns_, &ByteReader::ok); }

  bool fail() {
    columns_[kDirectory].fail();
    return false;
  }

  [[nodiscard]] DeltaColumns deltas(Column low) const {
    const std::uint8_t* const first = columns_[low].position();
    return {first, first + std::min(columns_[low].left(), columns_[low + 1].left()),
            columns_[low + 1].position() - first};
  }

  // Puts the scopes that are open at the segment's start on the stack. Returns the place above them.
  BegunScope* push_listed_scopes() {
    // One entry below them stands for all that is not listed.
    const std::size_t size = (1 + segment_.open.size() + segment_.events) * sizeof(BegunScope);
    if (scratch_.stack.size() < size && !(scratch_.stack = Mapping::anonymous(size))) throw std::bad_alloc();
    auto* top = reinterpret_cast<BegunScope*>(scratch_.stack.data());
    *top++ = {};
    for (const ListedScope& scope : segment_.open) {
      const ChunkSite& site = chunk_.directory.sites[scope.code];
      *top = {nullptr, 0,
              site.named_by_event ? static_cast<std::uint16_t>(Interner::hash_of(scope.name)) : site.name_hash};
      ++scratch_.open_by_name_hash[top++->name_hash];
    }
    return top;
  }

  // Returns the node after the last. Its state is in locals, so that it stays in registers.
  TACHO_NEVER_INLINE Node* make_nodes(Bytes codes, Node* node, bool& may_recurse) {
    std::uint32_t recursions = segment_.open.size() < segment_.depth ? 1 : 0;
    BegunScope* top = push_listed_scopes();
    const BegunScope* const bottom = top - segment_.open.size();
    std::uint32_t* const open_by_name = scratch_.open_by_name_hash.data();
    const SiteTraits* const traits = scratch_.traits.data();
    const std::size_t site_count = scratch_.traits.size();
    DeltaColumns gaps = deltas(kGapLow);
    DeltaColumns leaves = deltas(kLeafLow);
    EventTimes times{segment_, chunk_.directory.anchors, columns_[kExtra]};
    const Nanos& time = times.time;
    std::uint32_t in_children = 0;  // of the innermost open scope
    const Node* plain_from = node;  // a scope that began before this holds some other event

    const std::uint8_t* at = codes.data();
    const std::uint8_t* const last = at + codes.size();
    for (; at != last; ++at) {
      std::uint32_t code = *at;
      if (code == kEndCode) {
        if (!times.advance(gaps)) break;
        Node* begun = nullptr;
        if (top != bottom) {
          begun = (--top)->node;
          --open_by_name[top->name_hash];
        }
        if (begun != nullptr && begun >= plain_from && node - begun <= Node::kMostInScope &&
            time - begun->time <= UINT32_MAX) [[likely]] {
          const auto duration = static_cast<std::uint32_t>(time - begun->time);
          begun->duration = duration;
          begun->self = duration - in_children;
          begun->size = static_cast<std::uint32_t>(node - begun);
          in_children = top->earlier_siblings + duration;
        } else {
          *node++ = {time, 0, 0, kEndCode, 0, 0};
          plain_from = node;
        }
        continue;
      }
      if (code == kEscape) code = static_cast<std::uint32_t>(columns_[kExtra].varint(kMaxListed)) + 1;
      if (code >= site_count || !times.advance(gaps)) break;
      TACHO_PREFETCH_TO_WRITE(node + kPrefetchedNodes);
      SiteTraits site = traits[code];
      const Nanos begin = time;
      std::uint32_t values = 0;
      if (site.has_payload) [[unlikely]] {
        *node = {begin, 0, 0, code, 0, 0};
        if (!read_payload(*node, top[-1].node)) break;
        std::tie(code, values) = std::pair<std::uint32_t, std::uint32_t>(+node->code, node->values);
        if (code >= site_count) site.name_hash = static_cast<std::uint16_t>(chunk_.event_names[code - site_count].hash);
      }
      const bool is_leaf = site.opens && at + 1 != last && at[1] == kEndCode;
      const bool has_time = !is_leaf || times.advance(leaves);
      if (is_leaf && has_time && site.is_plain && time - begin <= UINT32_MAX) {
        const auto duration = static_cast<std::uint32_t>(time - begin);
        *node++ = {begin, duration, duration, code, 1, values};
        in_children += duration;
      } else {
        *node++ = {begin, 0, 0, code, 0, values};
        if (!has_time) break;
        if (is_leaf) *node++ = {time, 0, 0, kEndCode, 0, 0};
        if (is_leaf || !site.is_plain) plain_from = node;
      }
      if (is_leaf) {
        ++at;
        recursions |= open_by_name[site.name_hash];
      } else if (site.opens) {
        recursions |= open_by_name[site.name_hash]++;
        *top++ = {node - 1, std::exchange(in_children, 0), site.name_hash};
      }
    }
    if (at != last) fail();
    while (top != bottom) --open_by_name[(--top)->name_hash];
    may_recurse = recursions != 0 || has_renamed_;
    return node;
  }

  // Gives a scope that began in this segment its final name from the start. EventMaker renames any other when it comes
  // to the event. After a fiber's enter, the innermost scope may be one that the fiber brought along.
  TACHO_NEVER_INLINE bool rename(Node* begun, std::uint32_t code) {
    if (begun == nullptr || (last_fiber_enter_ != nullptr && begun < last_fiber_enter_)) return true;
    const std::vector<ChunkSite>& sites = chunk_.directory.sites;
    const auto name_of = [&](std::uint32_t any) {
      if (any >= sites.size()) return chunk_.event_names[any - sites.size()];
      return DecodedChunk::EventName{any, 0, sites[any].renames_to.value_or(""), false};
    };
    const DecodedChunk::EventName name = name_of(code);
    const std::uint32_t site_code = name_of(begun->code).site_code;
    if (sites[site_code].has_id) return true;
    const std::uint32_t named_code = names_.code_of(site_code, name.text, name.cut);
    if (named_code >= Node::kMostCodes) return false;
    begun->code = named_code;
    return has_renamed_ = true;
  }

  // Reads the event's own name, if it has one, and its fields. `innermost` is the begin of the innermost open scope.
  TACHO_NEVER_INLINE bool read_payload(Node& node, Node* innermost) {
    const std::uint32_t code = node.code;
    const ChunkSite& site = chunk_.directory.sites[code];
    if (site.named_by_event) {
      const std::uint64_t stored = columns_[kValues].varint();
      const std::string_view text = as_text(columns_[kText].bytes(stored >> kBytesFlagBits));
      const std::uint32_t named_code = names_.code_of(code, text, (stored & kBytesCut) != 0);
      if (named_code >= Node::kMostCodes) return false;
      node.code = named_code;
    }
    if (site.type == EventType::fiber_enter) last_fiber_enter_ = &node;
    if (site.renames_to && !rename(innermost, node.code)) return false;
    std::vector<std::uint64_t>& values = chunk_.values;
    node.values = static_cast<std::uint32_t>(values.size());
    for (std::size_t field = 0; field < site.field_types.size(); ++field) {
      const FieldType type{site.field_types[field]};
      storage_of(type) == FieldStorage::pairs ? read_pairs() : read_value(type, predictions_.at(code - 1, field));
    }
    if (site.is_about_tid) chunk_.mentions.push_back({static_cast<std::uint32_t>(values[node.values]), node.time});
    if (site.type == EventType::switches_known) chunk_.mentions.push_back({0, node.time});
    // Segments that shared their values could otherwise ask for any amount of memory.
    return columns_[kValues].ok() && columns_[kText].ok() && values.size() <= chunk_.directory.column(kValues).size();
  }

  TACHO_ALWAYS_INLINE void read_value(FieldType type, std::uint64_t& prediction) {
    ByteReader& in = columns_[kValues];
    std::uint64_t word = 0;
    if (storage_of(type) == FieldStorage::integer) {
      word = prediction += in.zigzag();
    } else if (storage_of(type) == FieldStorage::fixed) {
      word = in.fixed<std::uint64_t>();
    } else {
      word = in.varint();
      const Bytes text = columns_[kText].bytes(word >> kBytesFlagBits);
      if (storage_of(type) == FieldStorage::pairs || (type == FieldType::id128 && text.size() != 16)) in.fail();
      if (!text.empty()) word |= static_cast<std::uint64_t>(text.data() - chunk_.directory.column(kText).data()) << 32;
    }
    chunk_.values.push_back(word);
  }

  void read_pairs() {
    std::uint64_t left = columns_[kValues].varint(kMaxFields);
    for (chunk_.values.push_back(left); left > 0; --left) {
      std::uint64_t no_prediction = 0;
      read_value(FieldType::string, no_prediction);
      const auto type = columns_[kValues].fixed<FieldType>();
      chunk_.values.push_back(static_cast<std::uint64_t>(type));
      read_value(type, no_prediction);
    }
  }

  DecodedChunk& chunk_;
  const Segment& segment_;
  EventNameCodes& names_;
  DecoderScratch& scratch_;
  std::array<ByteReader, kColumns> columns_;
  Predictions predictions_;
  const Node* last_fiber_enter_ = nullptr;
  bool has_renamed_ = false;
};

}  // namespace

bool decode_segments(DecodedChunk& chunk, const DecodeRequest& request) {
  ChunkDirectory& directory = chunk.directory;
  std::vector<const Segment*> wanted;
  std::size_t events = 0;
  bool has_thread_events = false;
  for (std::size_t number = 0; number < directory.segments.size(); ++number) {
    if (number < request.skipped_segments.size() && request.skipped_segments[number]) continue;
    const Segment& segment = *wanted.emplace_back(&directory.segments[number]);
    events += segment.events;
    has_thread_events |= segment.events > 0 && !segment.of_collector();
  }

  // A collector opens no scope, so it has no leaves.
  const bool needs_text = request.scope_arguments || std::ranges::any_of(directory.sites, &ChunkSite::needs_text);
  for (const Column column : {kCodes, kGapLow, kGapHigh, kLeafLow, kLeafHigh, kExtra, kValues, kText}) {
    const bool of_leaves = column == kLeafLow || column == kLeafHigh;
    const bool needed = events > 0 && (of_leaves ? has_thread_events : column != kText || needs_text);
    if (needed && !directory.decompress(column)) return false;
  }

  Scratch<DecoderScratch> spare;
  DecoderScratch& scratch = *spare;
  scratch.traits.clear();
  for (const ChunkSite& site : directory.sites) {
    const bool has_payload =
        site.named_by_event || site.renames_to || !site.field_types.empty() || site.type == EventType::switches_known;
    scratch.traits.push_back(
        {site.name_hash, site.type == EventType::begin && has_thread_events, site.is_plain, has_payload});
  }
  if (chunk.node_memory.size() < events * sizeof(Node) &&
      !(chunk.node_memory = Mapping::to_fill(events * sizeof(Node))))
    throw std::bad_alloc();
  chunk.segments.clear();
  chunk.event_names.clear();
  chunk.mentions.clear();
  chunk.values.clear();
  EventNameCodes names(chunk);
  auto* next = reinterpret_cast<Node*>(chunk.node_memory.data());
  for (const Segment* segment : wanted)
    next += chunk.segments.emplace_back(SegmentDecoder(chunk, *segment, names, scratch).decode(next)).nodes.size();
  std::stable_sort(chunk.mentions.begin(), chunk.mentions.end());
  return true;
}

}  // namespace tacho
