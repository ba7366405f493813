// The unwinder's input: call frame information, its index, machine code and stacks. The first byte picks one of those.
#include <array>
#include <cstdlib>

#include "collectors/unwind/machine_code.hpp"
#include "collectors/unwind/unwinder.hpp"
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

constexpr std::uint64_t kSectionAddress = 0x10000;

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

// An instruction's offset from the section, a CIE and an FDE.
bool read_entries(std::string_view input) {
  const std::uint64_t instruction = kSectionAddress + take<std::uint16_t>(input);
  const std::vector<Piece> entries = split(input, kPartMark);
  const FrameEntry cie{kSectionAddress, as_bytes(text_of(entries.front()))};
  const FrameEntry fde{kSectionAddress + cie.bytes.size(), as_bytes(text_of(entries.back()))};
  static_cast<void>(fde.cie_address());
  function_begin_of(cie, fde);
  const std::optional<FrameRule> rule = frame_rule_at(instruction, cie, fde);
  require(!rule || instruction - rule->function_begin < rule->function_end - rule->function_begin,
          "a rule is for a function that has the instruction");
  return rule.has_value();
}

// An instruction's offset, then .eh_frame_hdr and all that follows it.
bool read_index(std::string_view input) {
  const auto offset = take<std::uint16_t>(input);
  const Piece image(input.begin(), input.end());
  static OwnMemory memory;
  const auto tables = Mapped<FrameTables>::make(memory);
  CodeMap::Region region{.module = {}, .identity = 1};
  region.module.eh_frame_header = address_of(image.data());
  return tables->rule_at(address_of(image.data()) + offset, region) != nullptr;
}

// Two offsets, then code.
bool read_code(std::string_view input) {
  const auto [frame_pointer_set, instruction] = take<std::array<std::uint8_t, 2>>(input);
  const Piece code(input.begin(), input.end());
  static OwnMemory memory;
  const std::uint64_t begin = address_of(code.data());
  FrameRule rule;
  rule.function_begin = begin;
  rule.function_end = begin + code.size();
  rule.frame_pointer_set = begin + frame_pointer_set;
  follows_call(memory, begin + instruction);
  follows_call_of(memory, begin + instruction, begin);
  return frame_size_at(memory, rule, begin + instruction).is_exact;
}

// The instruction pointer, the frame pointer and the stack's words. Random words would point nowhere, so the two low
// bits of each say what the rest is an offset from.
bool read_stack(std::string_view input) {
  constexpr std::uint64_t kStackAddress = 0x7000'0000;
  const std::array<std::uint64_t, 4> bases = {0, kStackAddress, reinterpret_cast<std::uint64_t>(&read_stack),
                                              reinterpret_cast<std::uint64_t>(&getloadavg)};
  const auto next_word = [&] {
    const auto word = take<std::int32_t>(input);
    return bases[static_cast<std::size_t>(word & 3)] + static_cast<std::uint64_t>(word >> 2);
  };
  Registers registers{next_word(), kStackAddress, next_word()};
  if (registers.frame_pointer == 0) registers.frame_pointer.reset();
  std::vector<std::uint64_t> stack;
  while (!input.empty()) stack.push_back(next_word());

  static const auto findings = Mapped<Findings>::make();
  static const auto unwinder = Mapped<Unwinder>::make(*findings, CollectorThread{.own_descriptors = true});
  const Bytes addresses =
      unwinder->unwind(registers, {reinterpret_cast<const std::uint8_t*>(stack.data()), 8 * stack.size()}, 0).addresses;
  require(!addresses.empty() && load<std::uint64_t>(addresses.data()) == registers.instruction_pointer,
          "a stack starts at the instruction pointer");
  return addresses.size() > sizeof(std::uint64_t);
}

bool read(std::string_view input) {
  constexpr std::array kReaders = {read_entries, read_index, read_code, read_stack};
  return kReaders[take<std::uint8_t>(input) % kReaders.size()](input);
}

Strings seeds() {
  using namespace std::string_literals;
  const auto entry = [](const std::string& body) { return raw(static_cast<std::uint32_t>(body.size())) + body; };
  // As GCC writes them for x86-64, for a function with a frame pointer at offset 256.
  const std::string cie = entry("\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"s);
  const auto cie_size = static_cast<std::int32_t>(cie.size());
  const std::string fde = entry(raw(std::array<std::int32_t, 3>{cie_size + 4, 256 - cie_size - 8, 64}) +
                                "\0\x41\x0e\x10\x86\x02\x43\x0d\x06\x0a\x60\x0c\x07\x08\x41\x0b\x0f\x03\x77\x08\x06"s);
  const std::string index = "\x01\x1b\x03\x3b" + raw(std::array<std::int32_t, 4>{16, 1, 20 + 256, 20 + cie_size});

  Strings seeds = {"\0"s + raw<std::uint16_t>(266) + cie + std::string(kPartMark) + fde,
                   "\x01" + raw<std::uint16_t>(286) + index + cie + fde,
                   "\x03" + raw(std::array<std::int32_t, 8>{2, 0, 4 * 64 + 2, 4 * 32 + 1, 4 * 9 + 3, 0, 1, 2})};
  require(read(seeds[0]) && read(seeds[1]), "the seeds have a rule for their instruction");
  seeds.push_back("\x02\x04\x12\x55\x48\x89\xe5\x41\x57\x53\x48\x83\xec\x28\xe8\xf0\xff\xff\xff\xff\x15\0\0\0\0"s);
  return seeds;
}

}  // namespace

const FuzzTarget kUnwindTarget = {"unwind", [](std::string_view input) { read(input); }, seeds};

}  // namespace tacho::test
