#include <algorithm>
#include <array>

#include "collectors/unwind/machine_code.hpp"

namespace tacho {

#if defined(__x86_64__)

namespace {

constexpr std::uint8_t kDirectCall = 0xe8;

std::uint64_t widened(std::int32_t number) { return static_cast<std::uint64_t>(std::int64_t{number}); }

// Skips a ModRM byte and the index and displacement that it calls for, and returns it.
std::uint8_t skip_operand(ByteReader& in) {
  const auto modrm = in.fixed<std::uint8_t>();
  const int mode = modrm >> 6;
  const int base = mode != 3 && (modrm & 7) == 4 ? in.fixed<std::uint8_t>() & 7 : modrm & 7;
  in.bytes(mode == 1 ? 1 : (mode == 2 || (mode == 0 && base == 5) ? 4 : 0));
  return modrm;
}

// Skips one of the moves and sums that compilers schedule among a prologue's pushes. False for any other instruction.
bool skip_plain_instruction(ByteReader& in) {
  constexpr std::string_view kSizePrefixes = "\x64\x66\xf2\xf3";
  constexpr std::string_view kWithOperand = "\x01\x03\x09\x29\x2b\x31\x33\x39\x3b\x63\x84\x85\x88\x89\x8b\x8d";
  constexpr std::string_view kWithOperandAndByte = "\x6b\x80\x83\xc1\xc6";
  constexpr std::string_view kWithOperandAndWord = "\x69\x81\xc7";
  constexpr std::string_view kEscapedWithOperand = "\x10\x11\x1f\x28\x29\x57\x6e\x6f\x7e\xb6\xb7\xbe\xbf\xef";
  const auto is_in = [](std::string_view set, char code) { return set.find(code) != std::string_view::npos; };

  char code = in.fixed<char>();
  const bool is_16_bits = code == '\x66';
  if (is_in(kSizePrefixes, code)) code = in.fixed<char>();
  const bool is_64_bits = (code & 0xf8) == 0x48;
  if ((code & 0xf0) == 0x40) code = in.fixed<char>();
  const std::size_t word = is_16_bits ? 2 : 4;

  if ((code & 0xf8) == 0xb8) {  // mov of a constant to a register
    in.bytes(is_64_bits ? 8 : word);
  } else if (code == '\x0f' ? is_in(kEscapedWithOperand, in.fixed<char>()) : is_in(kWithOperand, code)) {
    skip_operand(in);
  } else if (is_in(kWithOperandAndByte, code) || is_in(kWithOperandAndWord, code)) {
    skip_operand(in);
    in.bytes(is_in(kWithOperandAndByte, code) ? 1 : word);
  } else {
    return false;
  }
  return in.ok();
}

bool take_prefix(ByteReader& in, std::string_view prefix) {
  return as_text({in.position(), in.left()}).starts_with(prefix) && !in.bytes(prefix.size()).empty();
}

bool take_push(ByteReader& in) {
  ByteReader after = in;
  take_prefix(after, "\x41");
  if ((after.fixed<std::uint8_t>() & 0xf8) != 0x50) return false;
  in = after;
  return true;
}

bool is_call_or_branch(ByteReader in) {
  const auto code = in.fixed<std::uint8_t>();
  const auto next = in.fixed<std::uint8_t>();
  const bool is_conditional = (code & 0xf0) == 0x70 || (code == 0x0f && (next & 0xf0) == 0x80);
  return is_conditional || code == kDirectCall || (code == 0xff && (next & 0x38) == 0x10) ||
         (code == 0x0f && next == 0x05);  // syscall
}

// Adds up the pushes and subtractions, up to the first call or branch.
FrameSize read_prologue(ByteReader in) {
  constexpr std::uint64_t kProbeInterval = 4096;
  FrameSize size{.is_exact = true};
  std::uint64_t probed_to = 0;  // -fstack-clash-protection takes a large frame a page at a time, in a loop
  while (in.left() > 0) {
    std::uint64_t taken = 0;
    if (take_push(in)) {
      size.bytes += sizeof(std::uint64_t);
    } else if (take_prefix(in, "\x48\x83\xec")) {  // sub rsp, byte
      taken = in.fixed<std::uint8_t>();
    } else if (take_prefix(in, "\x48\x83\xc4\x80")) {  // add rsp, -128
      taken = 128;
    } else if (take_prefix(in, "\x48\x81\xec")) {  // sub rsp, word
      taken = in.fixed<std::uint32_t>();
    } else if (take_prefix(in, "\x48\x83\xe4") || take_prefix(in, "\x48\x81\xe4")) {  // and rsp, mask
      return {size.bytes, false};
    } else if (take_prefix(in, "\x4c\x8d\x9c\x24")) {  // lea r11, [rsp - bytes]
      probed_to = size.bytes - widened(in.fixed<std::int32_t>());
    } else if (probed_to != 0 && take_prefix(in, "\x75")) {  // jne, which closes that loop
      in.bytes(1);
      size.bytes = std::exchange(probed_to, 0);
    } else if (is_call_or_branch(in)) {
      break;
    } else if (!skip_plain_instruction(in)) {
      return {size.bytes, false};
    }
    size.bytes += taken;
    if (taken != 0 && taken != kProbeInterval) break;
  }
  return size;
}

// Looks for "sub rsp, REGISTER", which alloca() and arrays of variable length compile to. Other instructions can
// contain the same bytes, which only makes the caller more careful than it need be.
bool may_allocate_on_stack(Bytes code) {
  for (; code.size() >= 3; code = code.subspan(1)) {
    if ((code[0] & 0xfb) == 0x48 && code[1] == 0x29 && (code[2] & 0xc7) == 0xc4) return true;
  }
  return false;
}

// Where an entry of a procedure linkage table jumps to; nothing if the code is something else.
std::optional<std::uint64_t> target_of_stub(OwnMemory& memory, std::uint64_t stub) {
  std::array<std::uint8_t, 16> code{};
  ByteReader in(Bytes(code).first(memory.read(stub, code)));
  take_prefix(in, "\xf3\x0f\x1e\xfa");                    // endbr64
  if (take_prefix(in, "\x41\xbb")) in.bytes(4);           // mov r11d, index, as mold writes it
  take_prefix(in, "\xf2");                                // bnd
  if (!take_prefix(in, "\xff\x25")) return std::nullopt;  // jmp [rip + distance]
  const std::uint64_t distance = widened(in.fixed<std::int32_t>());
  return memory.read<std::uint64_t>(stub + static_cast<std::uint64_t>(in.position() - code.data()) + distance);
}

using CallBytes = std::array<std::uint8_t, 7>;  // the longest call, without prefixes

}  // namespace

bool follows_call(OwnMemory& memory, std::uint64_t address) {
  const std::optional<CallBytes> code = memory.read<CallBytes>(address - sizeof(CallBytes));
  if (!code) return false;
  if (Bytes(*code).last(5)[0] == kDirectCall) return true;
  for (std::size_t length = 2; length <= code->size(); ++length) {
    ByteReader in(Bytes(*code).last(length));
    if (take_prefix(in, "\xff") && (skip_operand(in) & 0x38) == 0x10 && in.ok() && in.left() == 0) return true;
  }
  return false;
}

bool follows_call_of(OwnMemory& memory, std::uint64_t address, std::uint64_t function) {
  const std::optional<CallBytes> code = memory.read<CallBytes>(address - sizeof(CallBytes));
  if (!code) return false;
  const std::uint64_t target = address + widened(load<std::int32_t>(Bytes(*code).last(4).data()));
  if (Bytes(*code).last(5)[0] == kDirectCall) return target == function || target_of_stub(memory, target) == function;
  // call [rip + distance], as -fno-plt gives
  return as_text(Bytes(*code).last(6)).starts_with("\xff\x15") && memory.read<std::uint64_t>(target) == function;
}

FrameSize frame_size_at(OwnMemory& memory, const FrameRule& rule, std::uint64_t instruction) {
  // A part that the compiler has split off from a function starts with its frame set up, and has no prologue.
  if (rule.frame_pointer_set <= rule.function_begin || rule.frame_pointer_set > instruction) return {};
  std::array<std::uint8_t, 4096> room{};
  const auto read_from = [&](std::uint64_t begin, std::uint64_t end) {
    return Bytes(room).first(memory.read(begin, std::span(room).first(std::min(end - begin, room.size()))));
  };
  FrameSize size = read_prologue(ByteReader(read_from(rule.frame_pointer_set, instruction)));
  constexpr std::uint64_t kLongestSearched = 256 << 10;
  size.is_exact &= rule.function_end - rule.function_begin <= kLongestSearched;
  for (std::uint64_t at = rule.frame_pointer_set; at < rule.function_end && size.is_exact; at += room.size() - 2) {
    size.is_exact = !may_allocate_on_stack(read_from(at, rule.function_end));
  }
  return size;
}

#else

bool follows_call(OwnMemory& memory, std::uint64_t address) {
  const std::uint32_t code = memory.read<std::uint32_t>(address - sizeof(std::uint32_t)).value_or(0);
  return (code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == 0xd63f0000;  // bl, or a form of blr
}

bool follows_call_of(OwnMemory& /*memory*/, std::uint64_t /*address*/, std::uint64_t /*function*/) { return false; }

FrameSize frame_size_at(OwnMemory& /*memory*/, const FrameRule& /*rule*/, std::uint64_t /*instruction*/) { return {}; }

#endif

}  // namespace tacho
