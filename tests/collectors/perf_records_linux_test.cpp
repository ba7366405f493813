// The decoder of perf records, against recordings of real CPUs and what Chromium's quipper made of them.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "collectors/perf/perf_records.hpp"
#include "tests/support/catch.hpp"

namespace tacho::test {
namespace {

// By path, such as "sample_event.ip".
using Fields = std::map<std::string, std::string>;

// The messages named "events" of a protobuf in text form.
std::vector<Fields> read_baseline(const std::filesystem::path& path) {
  std::vector<Fields> events;
  std::vector<std::string> open;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string_view text = trim(line);
    if (text == "}") {
      open.pop_back();
    } else if (text.ends_with(" {")) {
      open.emplace_back(take_until(text, " "));
      if (open.size() == 1 && open[0] == "events") events.emplace_back();
    } else if (open.size() > 1 && open[0] == "events") {
      // The kind of the event is in its header.
      std::string key = open.size() > 2 || open[1] == "header" ? open.back() + "." : "";
      key += take_until(text, ":");
      events.back()[key] = trim(text);
    }
  }
  return events;
}

void add_origin(const PerfRecord& record, const std::string& prefix, Fields& to) {
  to[prefix + "pid"] = std::to_string(record.pid);
  to[prefix + "tid"] = std::to_string(record.tid);
  to[prefix + "sample_time_ns"] = std::to_string(record.time);
  to[prefix + "id"] = std::to_string(record.id);
  to[prefix + "cpu"] = std::to_string(record.cpu);
}

Fields fields_of(const perf_event_header& header, const PerfRecord& record) {
  Fields fields = {{"header.type", std::to_string(header.type)}};
  if (header.type == PERF_RECORD_SAMPLE) {
    add_origin(record, "", fields);
    fields.insert({{"ip", std::to_string(record.ip)}, {"period", std::to_string(record.period)}});
    return fields;
  }
  add_origin(record, "sample_info.", fields);
  fields.insert({{"pid", std::to_string(record.subject_pid)},
                 {"tid", std::to_string(record.subject_tid)},
                 {"num_lost", std::to_string(record.lost)},
                 {"start", std::to_string(record.address)},
                 {"len", std::to_string(record.length)},
                 {"pgoff", std::to_string(record.offset)},
                 {"ptid", std::to_string(record.parent_tid)},
                 {header.type == PERF_RECORD_COMM ? "comm" : "filename", '"' + std::string(record.text) + '"'}});
  return fields;
}

// A perf.data file's records from the kernel, in the order of their times. Its header says where the events' attributes
// and the records are.
std::vector<Fields> decode_file(const std::filesystem::path& path) {
  const std::string text = (std::stringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  const Bytes file = as_bytes(text);
  const auto word_at = [&](std::size_t offset) { return load<std::uint64_t>(file.subspan(offset).data()); };
  const std::uint64_t sample_type = word_at(word_at(24) + offsetof(perf_event_attr, sample_type));

  std::multimap<std::uint64_t, Fields> by_time;
  for (ByteReader in(file.subspan(word_at(40), word_at(48))); in.left() > 0;) {
    const auto header = in.fixed<perf_event_header>();
    const Bytes body = in.bytes(header.size - sizeof header);
    if (header.type >= PERF_RECORD_MAX) continue;
    const std::optional<PerfRecord> record = decode_perf_record(header, body, sample_type);
    by_time.emplace(record ? record->time : 0, record ? fields_of(header, *record) : Fields());
  }
  std::vector<Fields> records;
  records.reserve(by_time.size());
  for (auto& [time, fields] : by_time) records.push_back(std::move(fields));
  return records;
}

// In the baselines, some mappings have taken in the one that follows them in memory.
void join_mappings(std::vector<Fields>& decoded, const std::vector<Fields>& baseline) {
  const auto number = [](const Fields& event, const char* key) {
    return event.contains(key) ? std::stoull(event.at(key)) : 0;
  };
  std::vector<Fields> joined;
  for (Fields& event : decoded) {
    if (!joined.empty() && joined.size() <= baseline.size()) {
      Fields& last = joined.back();
      if (number(last, "len") < number(baseline[joined.size() - 1], "len") &&
          number(last, "start") + number(last, "len") == number(event, "start")) {
        last["len"] = std::to_string(number(last, "len") + number(event, "len"));
        continue;
      }
    }
    joined.push_back(std::move(event));
  }
  decoded = std::move(joined);
}

std::vector<std::uint8_t> bytes_of(std::initializer_list<std::uint64_t> words) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(words.begin());
  return {first, first + words.size() * sizeof(std::uint64_t)};
}

TEST_CASE("The record decoder reproduces the baselines of real CPUs") {
  const char* data = std::getenv("TACHO_TEST_DATA");
  if (data == nullptr) skip("TACHO_TEST_DATA is not set");
  const std::string name =
      GENERATE("ctx_switch_namespaces-4.14", "group_desc-4.14", "hybrid_topology", "i686-3.4", "lost_samples-4.4");
  CAPTURE(name);
  const std::filesystem::path folder = std::filesystem::path(data) / "data" / "perf";
  std::vector<Fields> decoded = decode_file(folder / ("perf.data." + name));
  std::vector<Fields> baseline = read_baseline(folder / ("perf.data." + name + ".pb_text"));
  std::erase_if(baseline, [](const Fields& event) { return std::stoi(event.at("header.type")) >= PERF_RECORD_MAX; });

  join_mappings(decoded, baseline);
  REQUIRE(decoded.size() == baseline.size());
  REQUIRE(decoded.size() > 30);
  for (std::size_t index = 0; index < decoded.size(); ++index) {
    CAPTURE(index);
    if (baseline[index].at("header.type") == std::to_string(PERF_RECORD_NAMESPACES)) continue;
    Fields expected = decoded[index];
    for (auto& [key, value] : expected) {
      const auto given = baseline[index].find(key);
      value = given != baseline[index].end() ? given->second : value.starts_with('"') ? "\"\"" : "0";
    }
    REQUIRE(expected.size() > 1);
    REQUIRE(decoded[index] == expected);
  }
}

TEST_CASE("A precise sample's stack starts at the instruction that caused it") {
  constexpr std::uint64_t kType = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
  const auto stack_of = [](std::uint16_t mode, const std::vector<std::uint8_t>& body) {
    std::array<std::uint8_t, 64> room{};
    const Bytes stack =
        user_stack_of(decode_perf_record({PERF_RECORD_SAMPLE, mode, 0}, body, kType).value_or(PerfRecord()), room);
    return std::vector(stack.begin(), stack.end());
  };
  CHECK(stack_of(PERF_RECORD_MISC_USER, bytes_of({0x100, 3, PERF_CONTEXT_USER, 0x108, 0x200})) ==
        bytes_of({0x100, 0x200}));
  CHECK(stack_of(PERF_RECORD_MISC_KERNEL, bytes_of({0x900, 4, PERF_CONTEXT_KERNEL, 0x900, PERF_CONTEXT_USER, 0x108})) ==
        bytes_of({0x108}));
  CHECK_FALSE(decode_perf_record({PERF_RECORD_SAMPLE, 0, 0}, bytes_of({0x100, 1ULL << 61, 0x108}), kType));
  CHECK_FALSE(decode_perf_record({PERF_RECORD_LOST, 0, 0}, bytes_of({7}), PERF_SAMPLE_TID | PERF_SAMPLE_TIME));
}

TEST_CASE("A sample's copy of the stack is the part that the kernel filled") {
  const auto decode = [](const std::vector<std::uint8_t>& body) {
    return decode_perf_record({PERF_RECORD_SAMPLE, 0, 0}, body, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER, 2);
  };
  const std::vector body = bytes_of({PERF_SAMPLE_REGS_ABI_64, 1, 2, 24, 7, 8, 9, 16});
  const PerfRecord record = decode(body).value_or(PerfRecord());
  CHECK(std::vector(record.registers.begin(), record.registers.end()) == bytes_of({1, 2}));
  CHECK(std::vector(record.stack.begin(), record.stack.end()) == bytes_of({7, 8}));
  CHECK(decode(bytes_of({PERF_SAMPLE_REGS_ABI_NONE, 0})));
  CHECK_FALSE(decode(bytes_of({PERF_SAMPLE_REGS_ABI_64, 1, 2, 24, 7})));
}

}  // namespace
}  // namespace tacho::test
