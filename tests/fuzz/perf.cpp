// perf's records. An input is the event's sample_type, a record's header and its body.
#include <array>

#include "collectors/perf/perf_records.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

bool decode(std::string_view input) {
  const auto sample_type = take<std::uint64_t>(input);
  const auto header = take<perf_event_header>(input);
  const Piece body(input.begin(), input.end());
  const std::optional<PerfRecord> record =
      decode_perf_record(header, as_bytes(text_of(body)), sample_type, header.size % 4);
  if (!record) return false;
  require(record->text.find('\0') == std::string_view::npos, "a name has no padding");
  require(record->chain.size() % sizeof(std::uint64_t) == 0, "a chain is of whole addresses");

  require(record->stack.size() + record->registers.size() <= body.size(), "a copy of a stack is a part of its record");

  std::vector<std::uint8_t> room(header.size % 256);
  const Bytes stack = user_stack_of(*record, room);
  require(stack.size() <= record->chain.size() && stack.size() % sizeof(std::uint64_t) == 0,
          "a stack is a part of its chain");
  return true;
}

Strings seeds() {
  constexpr std::uint64_t kFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                    PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  const std::string body = raw(std::array<std::uint64_t, 16>{1, 0x1100, 7, 900, 0, 1000, 5, PERF_CONTEXT_KERNEL,
                                                             ~0ULL << 20, PERF_CONTEXT_USER, 0x1100, 0x1200});
  Strings seeds;
  for (std::uint32_t type = PERF_RECORD_MMAP; type <= PERF_RECORD_SWITCH; ++type) {
    seeds.push_back(raw(kFields) + raw(perf_event_header{type, PERF_RECORD_MISC_USER, 136}) + body);
    require(decode(seeds.back()), "a seed is a record");
  }
  return seeds;
}

}  // namespace

const FuzzTarget kPerfTarget = {"perf", [](std::string_view input) { decode(input); }, seeds};

}  // namespace tacho::test
