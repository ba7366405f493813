// What the export must say to versions of Perfetto that are newer than the one which the other tests run. The field
// numbers are those of Perfetto's protos, and on purpose not taken from the exporter's header.
#include <map>
#include <protozero/pbf_reader.hpp>

#include "tests/support/traced.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

// The last value of each field of a protobuf message.
struct ProtoFields {
  explicit ProtoFields(const std::string& message) {
    for (protozero::pbf_reader reader(message); reader.next();) {
      const protozero::pbf_tag_type tag = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        numbers[tag] = reader.get_uint64();
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        bytes[tag] = reader.get_string();
      } else {
        reader.skip();
      }
    }
  }

  std::map<protozero::pbf_tag_type, std::uint64_t> numbers;
  std::map<protozero::pbf_tag_type, std::string> bytes;
};

// For each name of a track below a process: "merged" or "apart", and then " with flows" if one of that name has any.
std::map<std::string, std::string> merging_of_tracks(const std::string& exported) {
  enum : std::uint8_t { track_event = 11, track_descriptor = 60 };                   // of TracePacket
  enum : std::uint8_t { uuid = 1, name = 2, parent_uuid = 5, merge_behavior = 15 };  // of TrackDescriptor
  enum : std::uint8_t { legacy_event = 6, track_uuid = 11 };                         // of TrackEvent
  constexpr std::uint64_t kBehaviorNone = 2;

  std::map<std::uint64_t, std::pair<std::string, std::string>> tracks;
  std::map<std::string, std::string> answer;
  for (protozero::pbf_reader trace(exported); trace.next();) {
    ProtoFields packet(trace.get_string());
    ProtoFields track(packet.bytes[track_descriptor]);
    if (track.numbers.contains(parent_uuid)) {
      const std::string merging = track.numbers[merge_behavior] == kBehaviorNone ? "apart" : "merged";
      tracks[track.numbers[uuid]] = {track.bytes[name], merging};
      CHECK(answer.emplace(track.bytes[name], merging).first->second.starts_with(merging));
    }
    ProtoFields event(packet.bytes[track_event]);
    const auto owner = tracks.find(event.numbers[track_uuid]);
    if (event.bytes.contains(legacy_event) && owner != tracks.end())
      answer[owner->second.first] = owner->second.second + " with flows";
  }
  return answer;
}

}  // namespace

TEST_CASE("export: Perfetto is told not to merge the track of a fiber") {
  const std::string trace = TACHO_SOURCE_DIR "/tests/golden/links.tacho";
  const Result result = tacho({"export", trace, "--format", "perfetto", "-o", "-"});
  REQUIRE(result.status == 0);
  auto tracks = merging_of_tracks(result.out);
  CHECK(tracks["Fiber loader"] == "apart with flows");
  CHECK(tracks["request"] == "merged");
  for (const auto& [name, merging] : tracks) CHECK(merging != "merged with flows");
}

TEST_CASE_METHOD(Traced, "export: Perfetto may merge the tracks of fibers if there is no flow") {
  record({"coroutine_moves", "fiber"});
  const Result result = tacho({"export", path(), "--format", "perfetto", "-o", "-"});
  CHECK(merging_of_tracks(result.out)["Fiber loader"] == "merged");
}

TEST_CASE_METHOD(MadeTrace, "export: Perfetto is told not to merge a queue's tracks, but may merge other spans'") {
  const Stream main = builder.thread(100);
  for (const std::uint64_t id : {1U, 2U}) builder.add(main, 1000, {"queue_submit", "pass", {unsigned_value("id", id)}});
  for (const std::uint64_t id : {1U, 2U}) {
    // The two overlap, and so each name needs two tracks.
    const Value begin = unsigned_value("begin", 2000 + 100 * id);
    const Value end = unsigned_value("end", 3000 + 100 * id);
    builder.add(main, 5000,
                {"span", "pass", {string_value("track", "GPU"), begin, end, unsigned_value("#submission", id)}});
    builder.add(main, 5000, {"span", "read", {string_value("track", "Disk"), begin, end}});
  }
  CHECK(merging_of_tracks(read_file(exported("perfetto"))) ==
        std::map<std::string, std::string>{{"Disk", "merged"}, {"GPU", "apart with flows"}});
}

}  // namespace tacho::test
