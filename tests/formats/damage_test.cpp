// Damaged, foreign and future files.
#include <random>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "formats/read/trace_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/trace.hpp"

namespace tacho::test {
namespace {

// Chunk 0: +main +a    Chunk 1: -a +b +<dynamic>    Chunk 2: !hit -<dynamic> -b -main
std::string three_chunks() {
  TraceBuilder builder;
  const auto thread = builder.thread(5, "worker");
  builder.begin(thread, 100'000, "main");
  builder.begin(thread, 200'000, "a", {string_value("text", "words")});
  builder.cut_chunk();
  builder.end(thread, 300'000);
  builder.begin(thread, 400'000, "b");
  builder.add(thread, 500'000, {.type = "begin", .name = "dynamic", .dynamic = true});
  builder.cut_chunk();
  builder.add(thread, 600'000, {"instant", "hit"});
  for (const Nanos time : {700'000, 800'000, 900'000}) builder.end(thread, time);
  return builder.finish();
}

constexpr std::string_view kWhole = "+main +a -a +b +dynamic !hit -dynamic -b -main";

// The file header, then each chunk.
std::vector<std::string> pieces_of(const std::string& file) {
  std::vector<std::string> pieces = {file.substr(0, FileHeader::kSize)};
  for (std::size_t at = FileHeader::kSize; at < file.size(); at += pieces.back().size()) {
    pieces.push_back(file.substr(at, ChunkHeader::decode(as_bytes(file).subspan(at)).value().chunk_size()));
  }
  return pieces;
}

std::string chunk_of(ChunkHeader header, const std::string& payload) {
  header.describe(as_bytes(payload));
  return std::string(as_text(header.encode())) + payload;
}

// Joins chunks under a header that gives the right length.
std::string file_of(const std::vector<std::string>& chunks) {
  std::string body;
  for (const std::string& chunk : chunks) body += chunk;
  return std::string(as_text(FileHeader{.recording = 1, .length = FileHeader::kSize + body.size()}.encode())) + body;
}

LoadedTrace read(const std::string& bytes) {
  const TempDir dir;
  write_file(dir / "t.tacho", bytes);
  return LoadedTrace(dir / "t.tacho");
}

std::string refusal(const std::string& bytes) {
  try {
    read(bytes);
  } catch (const UnreadableTrace& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("a lost chunk costs neither the names nor the nesting of the others") {
  const std::vector<std::string> pieces = pieces_of(three_chunks());
  REQUIRE(pieces.size() == 6);

  const LoadedTrace middle = read(file_of({pieces[1], pieces[2], pieces[4], pieces[5]}));
  CHECK(middle.outline() == "+main +a ?a +b +dynamic !hit -dynamic -b -main");
  CHECK(middle.damage == std::vector<std::string>{"events chunk 1 is missing"});
  CHECK(middle.all(EventType::begin, "b").at(0).restored);
  CHECK(middle.all(EventType::end, "dynamic").at(0).begin == 500'000);

  const LoadedTrace first = read(file_of({pieces[1], pieces[3], pieces[4], pieces[5]}));
  CHECK(first.outline() == kWhole);
  CHECK(first.all(EventType::end, "main").at(0).begin == 100'000);
  CHECK(first.thread_names.at(0) == "worker");
  CHECK(first.damage.size() == 1);

  const LoadedTrace last = read(file_of({pieces[1], pieces[2], pieces[3], pieces[5]}));
  CHECK(last.outline() == "+main +a -a +b +dynamic");
  CHECK(last.damage == std::vector<std::string>{"events chunk 2 is missing"});
}

TEST_CASE("a repeated chunk is read once") {
  const std::vector<std::string> pieces = pieces_of(three_chunks());
  const LoadedTrace trace = read(file_of({pieces[1], pieces[2], pieces[3], pieces[3], pieces[4], pieces[5]}));
  CHECK(trace.outline() == kWhole);
  CHECK(trace.damage.size() == 1);
}

TEST_CASE("a change to any byte is noticed, and costs at most its chunk") {
  const std::string file = three_chunks();
  for (std::size_t at = 0; at < file.size(); ++at) {
    CAPTURE(at);
    std::string changed = file;
    changed[at] = static_cast<char>(~changed[at]);
    if (at == kFileSignature.size()) continue;  // reads as a newer version
    const LoadedTrace trace = read(changed);
    REQUIRE(!trace.damage.empty());
    REQUIRE(trace.program_events >= 5);
  }
}

TEST_CASE("a file cut anywhere gives its whole chunks and says that it is cut") {
  const std::string file = three_chunks();
  const std::vector<std::string> pieces = pieces_of(file);
  for (std::size_t size = 1; size < file.size(); ++size) {
    CAPTURE(size);
    if (size < pieces[0].size() + pieces[1].size()) {
      REQUIRE(!refusal(file.substr(0, size)).empty());
      continue;
    }
    const LoadedTrace trace = read(file.substr(0, size));
    REQUIRE(contains(trace.damage.at(0), "truncated"));
    REQUIRE(kWhole.starts_with(trace.outline()));
    REQUIRE(trace.ending == "unknown");
    if (size >= file.size() - pieces[5].size()) REQUIRE(trace.outline() == kWhole);
  }
}

TEST_CASE("a file that is no trace, or a newer one, is called so") {
  CHECK(contains(refusal(""), "empty"));
  CHECK(contains(refusal("{\"traceEvents\": []}"), "not a Tacho trace"));
  const std::string newer(as_text(FileHeader{.version = kFormatVersion + 1}.encode()));
  CHECK(contains(refusal(newer + three_chunks().substr(FileHeader::kSize)), "version 2, newer"));
}

TEST_CASE("chunk kinds, records and event types of a later release are passed over or shown") {
  TraceBuilder builder;
  builder.about({"novelty", "a", "b"});
  builder.about({"mode", "stream", "more"});
  builder.add(builder.thread(1), 10, {"teleport", "home", {Value{"where", FieldType{64}, 42, {}}}});
  const std::vector<std::string> pieces = pieces_of(builder.finish());

  const LoadedTrace trace =
      read(file_of({pieces[1], chunk_of({.kind = ChunkKind{99}}, "anything"), pieces[2], pieces[3]}));
  CHECK(trace.damage.empty());
  CHECK(trace.recording.mode == "stream");
  CHECK(trace.all(EventType::other, "home").at(0).arg("where").bits == 42);
}

TEST_CASE("sizes past the limits are refused, and the other chunks are read") {
  const std::vector<std::string> pieces = pieces_of(three_chunks());
  const ChunkHeader header = ChunkHeader::decode(as_bytes(pieces[4])).value();
  const std::string terabyte_column = "\x09\x80\x80\x80\x80\x80\x20\x01x";
  ChunkHeader huge = header;
  huge.payload_size = ~0U;
  const std::string bad = GENERATE_COPY(chunk_of(header, terabyte_column), std::string(as_text(huge.encode())));

  const LoadedTrace trace = read(file_of({pieces[1], pieces[2], pieces[3], bad, pieces[5]}));
  CHECK(trace.outline() == "+main +a -a +b +dynamic");
  CHECK(!trace.damage.empty());
}

TEST_CASE("payloads that are wrong under a right checksum never break the order or the nesting") {
  const std::vector<std::string> pieces = pieces_of(three_chunks());
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::size_t noticed = 0;
  for (int round = 0; round < 1500; ++round) {
    std::vector<std::string> chunks(pieces.begin() + 1, pieces.end());
    std::string& victim = chunks[random() % chunks.size()];
    std::string payload = victim.substr(ChunkHeader::kSize);
    payload[random() % payload.size()] = static_cast<char>(random());
    victim = chunk_of(ChunkHeader::decode(as_bytes(victim)).value(), payload);
    const TempDir dir;
    write_file(dir / "t.tacho", file_of(chunks));
    const bool damaged = !LoadedTrace(dir / "t.tacho").damage.empty();
    noticed += damaged ? 1 : 0;

    Trace in_runs(dir / "t.tacho");
    for (TraceReader reader(in_runs); reader.next() != nullptr;) reader.next_run();
    REQUIRE(in_runs.damage().empty() != damaged);
  }
  CHECK(noticed > 0);
}

}  // namespace tacho::test
