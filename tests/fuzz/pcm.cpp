// PCM's CSV. An input is a byte that picks the tool, one for the size of the pieces that arrive, and the text.
#include <algorithm>

#include "collectors/pcm/pcm_csv.hpp"
#include "platform/mapping.hpp"
#include "tests/fuzz/sink.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

constexpr Nanos kWall = 1'700'000'000 * kSecond;  // 2023-11-14 22:13:20

std::vector<Nanos> parse(PcmTool tool, std::string_view text, std::size_t piece_size) {
  CheckingSink sink;
  const auto csv = Mapped<PcmCsv>::make(sink, tool, "thread_msr/config=0x10,config1=1,name=TSC/ ", 1);
  for (Nanos time = kSecond; !text.empty(); time += kMillisecond) {
    const std::string_view piece = text.substr(0, piece_size);
    csv->feed(text_of(Piece(piece.begin(), piece.end())), {time, kWall + time});
    text.remove_prefix(piece.size());
  }
  return sink.times;
}

std::size_t read(std::string_view input) {
  const PcmTool tool = kPcmTools[take<std::uint8_t>(input) % kPcmTools.size()];
  const std::size_t piece_size = 1 + take<std::uint8_t>(input);
  const std::vector<Nanos> times = parse(tool, input, piece_size);
  require(std::ranges::is_sorted(times) && (times.empty() || times.front() > 0), "time never falls");
  return times.size();
}

Strings seeds() {
  const auto seed = [](PcmTool tool, const char* text) {
    std::string input = raw(tool) + '\x20' + text;
    require(read(input) >= 2, "a seed's cells are read");
    return input;
  };
  return {
      seed(PcmTool::memory,
           ",,SKT0,SKT0,System,\nDate,Time,Ch0Read,Mem Read (MB/s),Memory,\n2023-11-14,22:13:20.5,  1.25,1e+3,N/A,\n"),
      seed(
          PcmTool::system,
          "System;;;;Core0 (Socket 0);\r\nDate;Time;IPC;L3MISS;C0res%;TEMP;\r\n2023-11-14;22:13:20.900;0.5;-1;12%;40;"),
      seed(PcmTool::raw, "Date,Time,Event,ms,InvariantTSC,SKT0CORE0,SKT0CORE1\n2023-11-14,22:13:20.1,TSC,200,9,5,6\n"),
  };
}

}  // namespace

const FuzzTarget kPcmTarget = {"pcm", [](std::string_view input) { read(input); }, seeds};

}  // namespace tacho::test
