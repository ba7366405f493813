#include <random>

#include "tests/collectors/etw/bed.hpp"

namespace tacho::test {
namespace {

const etw::Guid kDxgi = etw::Guid::parse("ca11c036-0102-4a2d-a6ad-f03cfed5d3c9").value();

// Without those of the header.
Json fields_of(const Json& event) {
  Json fields = event.at("args");
  for (const char* key : {"provider", "id", "version", "level", "opcode", "keywords", "pid"})
    CHECK(fields.erase(std::string("etw.") + key) == 1);
  return fields;
}

TEST_CASE("GUIDs are read, written and made from names") {
  CHECK(etw::Guid::parse("CA11C036-0102-4a2d-A6AD-f03cfed5d3c9") ==
        etw::Guid{0xca11c036, 0x0102, 0x4a2d, {0xa6, 0xad, 0xf0, 0x3c, 0xfe, 0xd5, 0xd3, 0xc9}});
  for (const char* bad : {"ca11c036-0102-4a2d-a6ad-f03cfed5d3c", "ca11c0360-102-4a2d-a6ad-f03cfed5d3c9",
                          "ga11c036-0102-4a2d-a6ad-f03cfed5d3c9", "Microsoft-Windows-Kernel-Process-Foo"})
    CHECK_FALSE(etw::Guid::parse(bad));
  // Microsoft's example, and the providers of Windows Terminal's console, the second of which takes two blocks.
  CHECK(etw::Guid::of_name("MyCompany.MyComponent").text().view() == "ce5fa4ea-ab00-5402-8b76-9f76ac858fb5");
  CHECK(etw::Guid::of_name("microsoft.windows.terminal.app").text().view() == "24a1622f-7da7-5c77-3303-d850bd1ab2ed");
}

TEST_CASE("an unknown provider is named, and the rest record") {
  Bed bed;
  bed.etw.installed = {{"Microsoft-Windows-DXGI", kDxgi}, {"Microsoft-Windows-Secret", etw::Guid{7}}};
  bed.etw.running = {etw::Guid::of_name("My.Game")};
  bed.etw.failures[etw::Guid{7}.text().c_str()] = etw::kAccessDenied;
  bed.start(
      "etw:No-Such-Provider+etw:microsoft-windows-dxgi:4:0x2+stack:etw:{CA11C036-0102-4a2d-a6ad-f03cfed5d3c9}:2:0x10+"
      "etw:*My.Game+etw:Microsoft-Windows-Secret+etw:My.Plugin");
  const etw::ProviderSettings dxgi = bed.etw.session().providers.at(kDxgi.text().c_str());
  CHECK((dxgi.level == 4 && dxgi.keywords == 0x12 && dxgi.stacks && dxgi.only_pid == kPid));
  CHECK(contains(bed.reason("etw:My.Plugin"), "no such provider"));

  bed.log({trace_logging(ms(1), "My.Game", "Loaded", {}, {}), trace_logging(ms(2), "My.Plugin", "Hello", {}, {})});
  const Json sources = bed.info()["sources"];
  CHECK(sources.size() == 7);
  for (const char* name : {"CSWITCH", "etw:microsoft-windows-dxgi", "etw:*My.Game", "etw:My.Plugin"})
    CHECK(named(sources, name)["available"] == true);
  CHECK(contains(named(sources, "etw:No-Such-Provider")["reason"].get<std::string>(), "no such provider"));
  CHECK(contains(named(sources, "etw:Microsoft-Windows-Secret")["reason"].get<std::string>(), "may not enable"));
  CHECK(bed.dumped("kernel").size() == 2);
}

TEST_CASE("a start waits only so long for the loader, and providers that need their list follow") {
  Bed bed;
  bed.etw.installed = {{"Microsoft-Windows-DXGI", kDxgi}};
  bed.etw.running = {etw::Guid::of_name("My.Game")};
  bed.etw.loader_is_held = true;
  bed.start("etw:Microsoft-Windows-DXGI:4+etw:*My.Game+etw:No-Such-Provider");
  CHECK(bed.etw.now() < ms(2100));
  CHECK(bed.reason("CSWITCH").empty());
  CHECK(bed.reason("etw:*My.Game").empty());
  CHECK(contains(bed.reason("etw:Microsoft-Windows-DXGI"), "has not listed"));

  bed.etw.loader_is_held = false;
  CHECK(bed.etw.session().consumer->begin());
  bed.run_until(ms(2200));
  CHECK(bed.etw.session().providers.at(kDxgi.text().c_str()).level == 4);
  CHECK(bed.reason("etw:Microsoft-Windows-DXGI").empty());
  CHECK(contains(bed.reason("etw:No-Such-Provider"), "no such provider"));
  CHECK(bed.notes() == "Microsoft-Windows-DXGI was enabled late: Windows was slow to list providers.\n");
  CHECK(bed.etw.calls[etw::Guid::of_name("My.Game").text().c_str()] == 1);
}

TEST_CASE("a thread that begins after its recording has ended reads nothing") {
  Bed bed;
  bed.etw.loader_is_held = true;
  bed.etw.delivers = false;
  bed.start("etw:*A");
  etw::Consumer* consumer = bed.etw.session().consumer;
  bed.finish();
  bed.etw.loader_is_held = false;
  CHECK_FALSE(consumer->begin());
}

TEST_CASE("without an etw: item, nothing is asked of TDH") {
  Bed bed;
  bed.start("Latency");
  bed.finish();
  CHECK(bed.etw.calls["installed_providers"] == 0);
}

TEST_CASE("other processes' events of a provider are kept only with system") {
  const bool system = GENERATE(false, true);
  Bed bed;
  bed.start(system ? "none+etw:*A+system" : "none+etw:*A");
  CHECK(bed.etw.session().shape.kernel_flags == 0);
  CHECK(bed.etw.session().providers.begin()->second.only_pid.has_value() == !system);
  bed.log({trace_logging(ms(1), "A", "B", {}, {}).by(kPid, 900),
           trace_logging(ms(2), "A", "B", {}, {}).by(kOtherPid, kStranger)});
  bed.run_until(ms(1500));
  CHECK(bed.written("kernel") == (system ? 2 : 1));
  check_members(bed.dumped("kernel")[0], R"({"pid": 100, "tid": 900})");
  if (system) check_members(bed.dumped("kernel")[1], R"({"cat": "other_task", "tid": 204})");
  CHECK(bed.notes().empty());
}

TEST_CASE("dump shows the fields of a TraceLogging event") {
  Payload fields;
  Payload values;
  const auto field = [&](const char* name, int in_type, int out_type = 0) -> Payload& {
    fields.text(name).u8(in_type | (out_type != 0 ? 128 : 0));
    if (out_type != 0) fields.u8(out_type);
    return values;
  };
  field("wide", 1).wide(u"\u00e9\U0001F3AE\xd800!");
  field("narrow", 2).text("plain");
  field("small", 3).u8(-3U);
  field("big", 10).u64(~0ULL);
  field("ratio", 11).u32(std::bit_cast<std::uint32_t>(0.5F));
  field("scale", 12).u64(std::bit_cast<std::uint64_t>(-1.25));
  field("flag", 4, 3).u8(1);
  field("blob", 14).u16(2).u16(0xadde);
  field("id", 15).guid(kDxgi);
  field("when", 17).u64(132539328001234567);
  field("local", 18).u16(2021).u16(3).u16(4).u16(5).u16(6).u16(7).u16(8).u16(9);
  field("user", 19).u8(1).u8(1).number(5ULL << 40, 6).u32(18);
  field("result", 7, 15).u32(0x80004005);
  field("port", 6, 7).u16(0xbb01);
  field("host", 8, 8).u32(0x0100007f);
  field("counted", 22).u16(4).u16('h').u16('i');
  field("list", 5 | 64).u16(2).u16(-1U).u16(2);
  field("points", 24 | 32, 2).u8(1).text("a").u8(2).text("b");
  fields.u16(2);
  field("x", 4);
  field("two\nlines", 2);
  field("tagged", 8, 128).u32(7);
  fields.u8(0x81).u8(0x01);
  field("custom", 14 | 96, 5).u16(1).u8(0x42);
  fields.u16(3).raw("abc");
  field("from the future", 29).u16(0x3412);

  Bed bed;
  bed.start("stack:etw:*My.Game");
  Logged event = trace_logging(ms(1), "My.Game", "Level Loaded", fields, values);
  event.header.activity = kDxgi;
  event.stack = Payload().u64(0xfffff80000000000).u64(0x11).u64(0x12).bytes;
  bed.scope(kMain, ms(0.5), ms(2), "load");
  bed.log({event});
  const Json dumped = bed.dumped("kernel").at(0);
  check_members(dumped, R"({"name": "My.Game/Level Loaded", "tid": 104, "stack": ["[unknown]"]})");
  check_members(dumped["args"], R"({"etw.level": 4, "etw.keywords": "0x30", "etw.pid": 100})");
  CHECK(fields_of(dumped) == Json::parse(R"({
      "etw.activity": "ca11c036-0102-4a2d-a6ad-f03cfed5d3c9", "wide": "\u00e9\ud83c\udfae\ufffd!", "narrow": "plain",
      "small": -3, "big": 18446744073709551615, "ratio": 0.5, "scale": -1.25, "flag": true, "blob": "dead",
      "id": "ca11c036-0102-4a2d-a6ad-f03cfed5d3c9", "when": "2021-01-01T00:00:00.1234567Z",
      "local": "2021-03-05T06:07:08.009", "user": "S-1-5-18", "result": "0x80004005", "port": 443, "host": "127.0.0.1",
      "counted": "hi", "list[0]": -1, "list[1]": 2, "points[0].x": 1, "points[0].two lines": "a", "points[1].x": 2,
      "points[1].two lines": "b", "tagged": 7, "custom": "42", "etw.raw": "1234"})"));
  CHECK(bed.stacks("stack") == std::vector<std::vector<std::uint64_t>>{{0x11, 0x12}});
  CHECK(bed.etw.calls["describe"] == 0);
  CHECK(contains(named(bed.report()["scopes"], "load").dump(), R"("My.Game/Level Loaded":1)"));
}

TEST_CASE("dump shows the fields that TDH describes, which is asked once") {
  const std::size_t pointer_size = GENERATE(4, 8);
  Payload values{pointer_size};
  values.pointer(0xabc0)
      .u16(2)
      .u32(3)
      .u8(1)
      .u16(0xa)
      .u8(0)
      .raw("xyz")
      .raw({"a\0b\0\0\0", 6})
      .u64(0xb80d0120)
      .u64(1ULL << 56);
  Logged event = provider_event(ms(1), kDxgi, 42, values);
  event.info = event_info({.provider = "Microsoft-Windows-DXGI", .task = "Present", .opcode = "Start "},
                          {{"SwapChain", 16},
                           {.name = "Count", .in_type = 6, .length = 2},
                           {"Size", 8, 18},
                           {.name = "Rects", .in_type = 7, .out_type = 2, .flags = 1 | 4, .count = 1},
                           {.name = "Data", .in_type = 14, .flags = 2, .length = 2},
                           {.name = "Fixed", .in_type = 1, .length = 3},
                           {"Address", 14, 24},
                           {"Items", 4},
                           {.name = "Item", .in_type = 6, .flags = 4, .count = 7}},
                          2);
  Logged cut = event;
  cut.header.ticks += 10;
  cut.payload.resize(pointer_size + 3);

  Bed bed;
  bed.start("etw:" + std::string(kDxgi.text().view()));
  bed.log({event, cut});
  const std::vector<Json> dumped = bed.dumped("kernel", "Microsoft-Windows-DXGI/Present/Start");
  REQUIRE(dumped.size() == 2);
  CHECK(fields_of(dumped[0]) == Json::parse(R"({"SwapChain": "0xabc0", "Count": 2, "Size": "0x3", "Rects[0].Items": 1,
      "Rects[0].Item[0]": 10, "Rects[1].Items": 0, "Data": "78797a", "Fixed": "ab", "Address": "2001:db8:0:0:0:0:0:1"})"));
  check_members(dumped[1]["args"], R"({"Count": 2, "Size": null, "Data": null, "Address": null})");
  CHECK(bed.etw.calls["describe"] == 1);
}

TEST_CASE("an event without a description keeps its payload") {
  Bed bed;
  bed.start("etw:*A");
  Logged wpp = provider_event(ms(2), kDxgi, 12, Payload().u32(0x04030201));
  wpp.header.flags |= etw::EtwHeader::kWpp;
  Logged text = provider_event(ms(3), kDxgi, 0, Payload().wide("hello"));
  text.header.flags |= etw::EtwHeader::kStringOnly;
  bed.log({provider_event(ms(1), kDxgi, 9, Payload().raw(std::string(65400, 'a'))), wpp, text});
  const std::vector<Json> dumped = bed.dumped("kernel");
  REQUIRE(dumped.size() == 3);
  CHECK(dumped[0]["name"] == "ca11c036-0102-4a2d-a6ad-f03cfed5d3c9/Event 9");
  CHECK(dumped[0]["args"]["etw.raw"].get<std::string>().size() == 2 * 65400);
  CHECK(dumped[1]["name"] == "ca11c036-0102-4a2d-a6ad-f03cfed5d3c9/WPP 12");
  CHECK(fields_of(dumped[1]) == Json{{"etw.raw", "01020304"}});
  CHECK(fields_of(dumped[2]) == Json{{"text", "hello"}});
  CHECK(bed.etw.calls["describe"] == 1);
}

TEST_CASE("the kernel's other events are described by TDH, and belong to whom they name") {
  const auto file_read = [](Nanos time, std::uint32_t tid) {
    Logged event = classic(time, kFileIoClass, 67, 3, Payload().u64(512).pointer(0x10).u32(tid).u32(64)).by(4, 8);
    event.info = event_info({"MSNT_SystemTrace", "FileIo", "Read", "", true},
                            {{"Offset", 10}, {"IrpPtr", 16}, {"TTID", 8}, {"IoSize", 8}});
    return event;
  };
  const auto send = [](Nanos time, std::uint32_t pid) {
    Logged event = classic(time, kTcpIpClass, 10, 2, Payload().u32(pid).u16(0x5000));
    event.info = event_info({"MSNT_SystemTrace", "TcpIp", "SendIPV4", "", true}, {{"PID", 8}, {"dport", 6, 22}});
    return event;
  };
  const auto call = [](Nanos time, std::uint16_t cpu) {
    return classic(time, kPerfInfoClass, 51, 2, Payload().pointer(1)).on(cpu);
  };
  Bed bed;
  bed.start("none+stack:FILE_IO_INIT+NETWORKTRACE+SYSCALL+MEMINFO");
  bed.log({file_read(ms(1), kWorker), stack_walk(ms(1.1), ms(1), kWorker, {0x11}), file_read(ms(2), kStranger),
           send(ms(3), kPid), send(ms(4), kOtherPid), context_switch(ms(5), 1, 0, kMain),
           context_switch(ms(5), 2, 0, kStranger), call(ms(6), 1), call(ms(7), 2), call(ms(8), 3),
           classic(ms(9), kPageFaultClass, 112, 2, Payload().u8(1))});
  const std::vector<Json> dumped = bed.dumped("kernel");
  REQUIRE(dumped.size() == 4);
  check_members(dumped[0], R"({"name": "FileIo/Read", "tid": 108, "stack": ["[unknown]"],
                               "args": {"Offset": 512, "IrpPtr": "0x10", "TTID": 108, "IoSize": 64}})");
  check_members(dumped[1], R"({"name": "TcpIp/SendIPV4", "pid": 100, "args": {"PID": 100, "dport": 80}})");
  check_members(dumped[2], R"({"tid": 104, "cpu": 1})");
  check_members(dumped[3], R"({"cat": "machine"})");
  CHECK(bed.written("switch_in") == 0);
}

TEST_CASE("a kernel event of a class that is not listed belongs to the thread on its CPU") {
  const auto allocation = [](Nanos time, std::uint16_t cpu) {
    return classic(time, "0268a8b6-74fd-4302-9dd0-6e8f1795c0cf", 32, 2, Payload().u32(1)).on(cpu);
  };
  Bed bed;
  bed.start("POOL");
  bed.log({context_switch(ms(1), 1, 0, kMain), context_switch(ms(1), 2, 0, kStranger), allocation(ms(2), 1),
           allocation(ms(3), 2)});
  REQUIRE(bed.dumped("kernel").size() == 1);
  check_members(bed.dumped("kernel")[0], R"({"tid": 104, "cpu": 1})");
}

TEST_CASE("what the kernel lists as the session is set up is the machine's") {
  const bool system = GENERATE(false, true);
  Bed bed;
  bed.start(system ? "REGISTRY+system" : "REGISTRY");
  const Payload key = Payload().wide("another user's key");
  bed.log({classic(ms(-1), "ae53722e-c863-11d2-8659-00c04fa321a1", 24, 2, key).by(kPid, kMain)});
  REQUIRE(bed.dumped("kernel").size() == (system ? 1 : 0));
  if (system) check_members(bed.dumped("kernel")[0], R"({"cat": "machine"})");
}

TEST_CASE("damaged descriptions give a trace that can be read") {
  std::mt19937 random(8);
  const auto damaged = [&](std::string bytes, std::size_t from) {
    for (auto changes = random() % 5; changes > 0; --changes)
      bytes[from + random() % (bytes.size() - from)] = static_cast<char>(random() % 2 == 0 ? random() % 26 : random());
    return bytes.substr(0, random() % 4 == 0 ? random() % bytes.size() : bytes.size());
  };
  const std::string info =
      event_info({"P", "T", "O"}, {{"a", 6}, {"b", 2, 2, 5, 0}, {"c", 19}, {"d", 1, 0, 2, 1, 0}}, 2);
  const Payload fields = Payload().text("a").u8(24 | 64 | 128).u8(2).text("b").u8(2 | 32).u16(3).text("c").u8(18);
  Bed bed;
  bed.start("etw:*A");
  for (int id = 0; id < 3000; ++id) {
    Payload values;
    for (auto size = random() % 40; size > 0; --size) values.u8(random() % 2 == 0 ? random() % 3 : random());
    Logged event = id % 2 == 0 ? trace_logging(ms(1 + id), "A", "B", fields, values)
                               : provider_event(ms(1 + id), kDxgi, id, values);
    if (id % 2 == 0) event.schema = damaged(event.schema, 0);
    event.info = damaged(info, 48);
    bed.log({event});
  }
  CHECK(bed.dumped("kernel").size() == 3000);
}

}  // namespace
}  // namespace tacho::test
