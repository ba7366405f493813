// An events chunk whose segments have been decoded into nodes.
//
// Most of a trace is *plain scopes*: scopes of the program that hold nothing but other plain scopes. Decoding joins the
// begin and the end of such a scope into one node, which is followed by the nodes of the scopes inside it. Every other
// event is a node of its own:
//
//   events   +frame  +physics  +solve  -solve  -physics  counter  +draw  -draw  -frame
//   nodes    begin   scope     scope                     counter  scope         end
//            frame   physics   solve                              draw
//
// Chunks are decoded on many threads. The one thread that puts events in order then passes over whole runs of plain
// scopes in one step, and can hand those back to the others to be added up.
#pragma once

#include <vector>

#include "formats/read/chunk_directory.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class Vocabulary;

struct Node {
  // A larger scope is not plain. That limits the search when a run has to be divided.
  static constexpr std::uint32_t kMostInScope = 511;
  static constexpr std::uint32_t kMostCodes = 1 << 23;

  Nanos time;
  std::uint32_t duration;  // this and `self` are set only for a plain scope
  std::uint32_t self;
  std::uint32_t code : 23;  // an index into DecodedChunk::meanings; 0 for an end
  std::uint32_t size : 9;   // how many nodes a plain scope has, with those inside it; 0 for any other event
  std::uint32_t values;     // where its fields start in DecodedChunk::values

  [[nodiscard]] Nanos end() const { return time + duration; }
};

// Plain scopes that follow each other at one depth, with those inside them.
struct Siblings {
  const Node* first = nullptr;
  const Node* after = nullptr;
  Nanos duration = 0;  // the sum of theirs
  Nanos end = 0;       // of the last

  // Takes the further scopes that end before `until` and whose nodes are before `limit`.
  void extend(const Node* limit, Nanos until) {
    for (; after < limit && after->size != 0 && after->size <= limit - after && after->end() < until;
         after += after->size) {
      duration += after->duration;
      end = after->end();
    }
  }
};

struct DecodedSegment {
  const Segment* segment = nullptr;
  std::span<const Node> nodes;
  std::vector<Siblings> runs;  // in order; a shortcut through the longer runs of plain scopes
  bool may_recurse = false;    // a scope may lie inside another of its name
  bool malformed = false;      // the nodes end where the segment stopped making sense
};

struct DecodedChunk {
  // A name that events carry themselves. Each gets a code of its own, after those of the sites.
  struct EventName {
    std::uint32_t site_code;
    std::uint32_t hash;  // of the text, for Interner
    std::string_view text;
    bool cut;
  };

  // An event that concerns a thread other than by being in its stream. A tid of 0 stands for all threads.
  struct Mention {
    std::uint32_t tid;
    Nanos time;

    bool operator<(const Mention& other) const { return tid != other.tid ? tid < other.tid : time < other.time; }
  };

  struct Meaning {
    const Site* site = nullptr;  // null for an end
    NameId name = 0;
    bool name_cut = false;
  };

  // Fills in `meanings`. Calls that share a vocabulary must not overlap.
  void look_up_names(Vocabulary& vocabulary);

  // Replaces the contents of `into` with the fields of the node's event, and pairs in place of their field. With
  // `count_pairs`, the field comes before its pairs, with their number as its value. `skips_id` leaves out the first
  // field, which must then be no list of pairs.
  void read_arguments(const Node& node, std::vector<Argument>& into, bool count_pairs = false,
                      bool skips_id = false) const;

  ChunkDirectory directory;
  std::vector<DecodedSegment> segments;  // those that were asked for
  std::vector<EventName> event_names;
  std::vector<Mention> mentions;  // sorted
  std::vector<Meaning> meanings;  // by code

  // A word for each field. That of a string has its offset in the text column above its stored length. Pairs are a
  // count, and then three words each: the key, the type and the value.
  std::vector<std::uint64_t> values;

  Mapping node_memory;
};

}  // namespace tacho
