// ETW's events, from a fake session through the collector to their fields. An input is a byte that says whether to
// collect for the whole system, and then events: header and payload, schema, traits, stack and TDH's description.
#include <memory>

#include "collectors/etw/recording/collector.hpp"
#include "tests/collectors/etw/fake_etw.hpp"
#include "tests/fuzz/sink.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

Selection selection_of(const std::string& more) {
  return Selection::parse(
             "Latency+DISPATCHER+DISK_IO_INIT+FILE_IO+NETWORKTRACE+stack:Latency+sample:cache-misses+"
             "stack:etw:*Game" +
             more)
      .value();
}

void deliver(std::string_view input, etw::Consumer& consumer) {
  Logged event{take<etw::EtwHeader>(input)};
  std::vector<Piece> parts = split(input, kPartMark);
  parts.resize(5);
  const auto part = [&](std::size_t index) { return as_bytes(text_of(parts[index])); };
  event.info = text_of(parts[4]).substr(0, 8192);
  consumer.deliver({event.header, part(0), part(1), part(2), part(3), event.header.pointer_size(), &event});
}

std::size_t collect(std::string_view input) {
  static const std::array selections = {selection_of(""), selection_of("+system")};
  CheckingSink sink;
  FakeEtw fake;
  const auto findings = Mapped<Findings>::make();
  const auto collector = Mapped<etw::EtwCollector>::make(sink, *findings, fake,
                                                         selections[take<std::uint8_t>(input) % 2], std::uint64_t{1});
  for (const Piece& event : split(input, kRecordMark)) {
    fake.advance_to(fake.now() + 100 * kMillisecond);
    deliver(text_of(event), *fake.session().consumer);
    collector->collect(false);
  }
  collector->collect_last();
  collector->stop();
  return sink.times.size();
}

std::string input_of(char system, const std::vector<Logged>& events) {
  std::string input(1, system);
  for (const Logged& event : events) {
    input += raw(event.header);
    for (const std::string* part : {&event.payload, &event.schema, &event.traits, &event.stack})
      input.append(*part).append(kPartMark);
    input.append(event.info).append(kRecordMark);
  }
  require(collect(input) >= 2, "a seed's events are decoded");
  return input;
}

Strings seeds() {
  // Text, a counted array, a structure of one GUID, and counted text.
  Payload fields;
  fields.text("text").u8(1).text("list").u8(0x40 | 6).text("inner").u8(0x80 | 24).u8(1).text("id").u8(15);
  fields.text("counted").u8(23);
  const Payload values = Payload().wide("hi").u16(2).u16(5).u16(6).guid({7}).u16(2).raw("ab");

  Logged described = provider_event(ms(2), etw::Guid::of_name("Game"), 3, Payload().u16(2).u32(1).u32(2).wide("x"));
  described.stack = Payload().u64(0x1100).u64(0x1200).bytes;
  described.info =
      event_info({"Game", "Task", "Start"}, {{"count", 6}, {"pairs", 3, 1, 1 | 4, 0}, {"text", 1}, {"a", 8}}, 1);
  Logged classic_file = classic(ms(3), kFileIoClass, 67, 3, Payload().u32(kMain).pointer(1).u32(9));
  classic_file.info = event_info({"", "FileIo", "Read", "", true}, {{"TTID", 8}, {"Irp", 16}, {"Size", 8}});

  Strings seeds;
  for (const char system : {'\0', '\1'}) {
    const std::size_t pointer = system != 0 ? 4 : 8;
    seeds.push_back(input_of(system, {process_event(ms(1), 3, kPid, 4, "game.exe", 4, pointer),
                                      thread_event(ms(2), 1, kPid, kWorker, 3, pointer, u"worker"),
                                      image_event(ms(3), 10, kPid, 0x1000, "\\game.exe", 3, pointer),
                                      context_switch(ms(4), 0, 0, kMain), context_switch(ms(5), 0, kMain, kWorker),
                                      ready(ms(6), kMain), thread_event(ms(7), 2, kPid, kWorker)}));
    seeds.push_back(input_of(
        system, {context_switch(ms(1), 0, 0, kMain), timer_sample(ms(2), kMain, 0x1100, pointer),
                 stack_walk(ms(3), ms(2), kMain, {0x1100, 0x1200}, pointer), counter_sample(ms(4), kMain, 0x1100, 10),
                 dpc(ms(6), 68, ms(5), 1, pointer), interrupt(ms(8), 67, ms(7), 1, pointer),
                 disk_transfer(ms(9), 10, kMain, 100, 3, pointer), hard_fault(ms(11), ms(10), kMain, pointer)}));
    seeds.push_back(input_of(system, {trace_logging(ms(1), "Game", "Hit", fields, values), described, classic_file}));
  }
  return seeds;
}

}  // namespace

const FuzzTarget kEtwTarget = {"etw", [](std::string_view input) { collect(input); }, seeds};

}  // namespace tacho::test
