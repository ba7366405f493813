// ftrace's pages, from their entries through the router to their fields. An input is a Setup and then pages, which are
// read from the journal as after a kill. A tracepoint's id is its role.
#include <array>

#include "collectors/ftrace/ftrace_router.hpp"
#include "tests/fuzz/made_seeds.hpp"
#include "tests/fuzz/sink.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

using Role = Tracepoint::Role;
constexpr auto kRoles = static_cast<std::uint16_t>(Role::probe) + 1;
constexpr std::uint32_t kThread = 101;

struct Setup {
  std::uint8_t system, in_namespace, how, writer;
  std::array<std::uint16_t, 3> offsets;
};

std::size_t route(std::string_view input) {
  const auto setup = take<Setup>(input);
  const auto ledger = Mapped<FtraceLedger>::make();
  ledger->system = setup.system % 2 != 0;
  ledger->in_namespace = setup.in_namespace % 2 != 0;
  ledger->clock_offset = ledger->in_namespace ? kSecond : 0;
  ledger->writer = setup.writer;
  ledger->set_thread(kThread, kThread);

  CheckingSink sink;
  FtraceRouter::add_sites(*ledger, sink);
  const SiteId site = FtraceRouter::add_site(sink, "test/seed", kSeedFormat);
  for (std::uint16_t id = 0; id < kRoles; ++id) ledger->tracepoints[id] = {Role(id), setup.offsets, site};
  ledger->tracepoints[static_cast<std::size_t>(Role::marker)].offsets[0] = setup.offsets[2];

  PageJournal& journal = ledger->journal;
  const std::vector<Piece> pages = split(input, kRecordMark);
  for (std::uint32_t slot = 0; slot < std::min(pages.size(), journal.pages.size() / page_size()); ++slot) {
    journal.slots[slot] = {1, slot % 2};
    text_of(pages[slot]).copy(reinterpret_cast<char*>(&journal.pages[slot * page_size()]), page_size());
  }
  FtraceRings rings;
  rings.reclaim(journal);
  const Tracefs tracefs;
  const auto router = std::make_unique<FtraceRouter>(*ledger, sink, tracefs);
  router->drain(rings, FtraceRouter::Drain(setup.how % 3));
  router->drain(rings, FtraceRouter::Drain::last);
  return sink.times.size();
}

Strings seeds() {
  // A head is a time delta over five bits of type: 30 extends the time, 29 is padding, and 0 has its size after it.
  constexpr std::uint32_t kDelta = 1000 << 5;
  std::string entries = raw(std::array<std::uint32_t, 5>{kDelta | 30, 0, kDelta | 29, 8, 0});
  for (std::uint16_t id = kRoles; id-- > 0;) {
    const std::string record = seed_record(id == static_cast<std::uint16_t>(Role::death) ? 0 : id, kThread);
    const auto size = static_cast<std::uint32_t>(record.size());
    entries += (id % 2 == 0 ? raw(kDelta | size / 4) : raw(kDelta) + raw(size + 4)) + record;
  }
  const std::string page = raw(std::array<std::uint64_t, 2>{5000, entries.size()}) + entries;
  Strings seeds;
  for (std::uint8_t how = 0; how < 3; ++how) {
    seeds.push_back(raw(Setup{how, how, how, 0, {8, 16, 24}}).append(page).append(kRecordMark).append(page));
    require(route(seeds.back()) > kRoles, "a seed's records are routed");
  }
  return seeds;
}

}  // namespace

const FuzzTarget kFtraceTarget = {"ftrace", [](std::string_view input) { route(input); }, seeds};

}  // namespace tacho::test
