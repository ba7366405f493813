// The numbers are those of DWARF 5, sections 7.7.1 and 7.24, and of the Linux Standard Base, "Exception Frames".
#include <array>

#include "collectors/unwind/frame_rule.hpp"

namespace tacho {
namespace {

using Base = Formula::Base;

#if defined(__x86_64__)
constexpr std::uint64_t kFramePointer = 6, kStackPointer = 7, kLinkRegister = ~0U, kInstructionPointer = 16;
#else
constexpr std::uint64_t kFramePointer = 29, kStackPointer = 31, kLinkRegister = 30, kInstructionPointer = 32;
#endif

Base base_of(std::uint64_t register_number) {
  if (register_number == kFramePointer) return Base::frame_pointer;
  if (register_number == kStackPointer) return Base::stack_pointer;
  return register_number == kLinkRegister ? Base::link_register : Base::unknown;
}

std::uint64_t signed_leb128(ByteReader& in) {
  const std::size_t before = in.left();
  const std::uint64_t value = in.varint();
  const std::size_t bits = 7 * (before - in.left());
  const bool negative = bits > 0 && bits < 64 && (value >> (bits - 1)) != 0;
  return negative ? value | (~std::uint64_t{0} << bits) : value;
}

// The low half of a DW_EH_PE encoding is the number's form.
std::uint64_t read_encoded_number(ByteReader& in, std::uint8_t encoding) {
  enum : std::uint8_t { kPointer = 0, kU32 = 3, kU64 = 4, kS32 = 11, kS64 = 12 };
  switch (encoding & 0x0f) {
    case kPointer:
    case kU64:
    case kS64:
      return in.fixed<std::uint64_t>();
    case kU32:
      return in.fixed<std::uint32_t>();
    case kS32:
      return static_cast<std::uint64_t>(std::int64_t{in.fixed<std::int32_t>()});
    default:
      in.fail();
      return 0;
  }
}

// What a CIE and an FDE say together.
struct CallFrameInfo {
  std::uint64_t code_factor = 0;
  std::uint64_t data_factor = 0;
  std::uint64_t return_register = 0;
  std::uint8_t address_encoding = 0;
  bool is_signal = false;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Bytes initial_instructions;
  Bytes instructions;
};

constexpr std::size_t kLengthAndId = 8;

bool read_augmentation(std::string_view letters, ByteReader data, CallFrameInfo& info) {
  for (const char letter : letters) {
    if (letter == 'R') info.address_encoding = data.fixed<std::uint8_t>();
    if (letter == 'L') data.fixed<std::uint8_t>();
    if (letter == 'P') read_encoded_number(data, data.fixed<std::uint8_t>());
    if (letter == 'S') info.is_signal = true;
  }
  return data.ok();
}

std::optional<CallFrameInfo> parse_entries(const FrameEntry& cie, const FrameEntry& fde) {
  CallFrameInfo info;
  ByteReader in(cie.bytes);
  in.bytes(kLengthAndId);
  const auto version = in.fixed<std::uint8_t>();
  const std::string_view letters = as_text(in.bytes(as_text({in.position(), in.left()}).find('\0')));
  in.fixed<char>();
  info.code_factor = in.varint();
  info.data_factor = signed_leb128(in);
  info.return_register = version == 1 ? in.fixed<std::uint8_t>() : in.varint();
  const bool augmented = letters.starts_with('z');
  if (augmented ? !read_augmentation(letters, ByteReader(in.entry()), info) : !letters.empty()) return {};
  info.initial_instructions = in.bytes(in.left());
  if (!in.ok() || cie.cie_address()) return {};

  constexpr std::uint8_t kRelativeToItself = 0x10;
  const std::uint8_t relation = info.address_encoding & 0xf0;
  if (relation != 0 && relation != kRelativeToItself) return {};
  in = ByteReader(fde.bytes);
  in.bytes(kLengthAndId);
  info.begin = read_encoded_number(in, info.address_encoding);
  if (relation == kRelativeToItself) info.begin += fde.address + kLengthAndId;
  info.end = info.begin + read_encoded_number(in, info.address_encoding);
  if (augmented) in.entry();
  info.instructions = in.bytes(in.left());
  return in.ok() ? std::optional(info) : std::nullopt;
}

Formula loaded(Formula address) {
  if (address.loads) return {};
  address.loads = true;
  return address;
}

bool is_constant(const Formula& formula) { return formula.base == Base::zero && !formula.loads; }

Formula plus(Formula formula, std::uint64_t constant) {
  if (!formula.loads) formula.offset += constant;
  if (formula.loads) formula.addend = static_cast<std::int32_t>(static_cast<std::uint64_t>(formula.addend) + constant);
  return formula;
}

// Reduces a DWARF expression to a formula. This covers those of signal frames, realigned stacks and linkage tables.
Formula reduce_expression(Bytes expression, std::uint64_t instruction) {
  enum : std::uint8_t { kDeref = 0x06, kAnd = 0x1a, kPlus = 0x22, kPlusConstant, kShiftLeft, kAtLeast = 0x2a };
  constexpr std::uint8_t kLiterals = 0x30, kRegisters = 0x70, kOfEach = 32;
  std::array<Formula, 8> stack{Formula{.base = Base::cfa}};
  std::size_t top = 0;
  ByteReader in(expression);
  while (in.left() > 0) {
    if (top + 1 == stack.size()) return {};
    const auto code = in.fixed<std::uint8_t>();
    if (code >= kLiterals && code < kLiterals + kOfEach) {
      stack[++top] = {.base = Base::zero, .offset = std::uint64_t{code} - kLiterals};
    } else if (code >= kRegisters && code < kRegisters + kOfEach) {
      const std::uint64_t number = code - kRegisters;
      const Formula value = number == kInstructionPointer ? Formula{.base = Base::zero, .offset = instruction}
                                                          : Formula{.base = base_of(number)};
      stack[++top] = plus(value, signed_leb128(in));
    } else if (code == kDeref) {
      stack[top] = loaded(stack[top]);
    } else if (code == kPlusConstant) {
      stack[top] = plus(stack[top], in.varint());
    } else {
      if (top == 0 || !is_constant(stack[top])) return {};
      const std::uint64_t right = stack[top--].offset;
      Formula& left = stack[top];
      if (code != kPlus && !(is_constant(left) && (code == kAnd || code == kShiftLeft || code == kAtLeast))) return {};
      if (code == kPlus) left = plus(left, right);
      if (code == kAnd) left.offset &= right;
      if (code == kShiftLeft) left.offset <<= right % 64;
      if (code == kAtLeast) left.offset = left.offset >= right ? 1 : 0;
    }
  }
  return in.ok() ? stack[top] : Formula{};
}

// Runs call frame instructions up to the row for one address. It follows only the registers that lead to the caller.
class RowFinder {
 public:
  RowFinder(const CallFrameInfo& info, std::uint64_t instruction)
      : info_(info), instruction_(instruction), location_(info.begin) {}

  std::optional<FrameRule> find() {
    row_.frame_pointer = {.base = Base::frame_pointer};
    row_.return_address = {.base = base_of(info_.return_register)};
    if (!run(info_.initial_instructions)) return std::nullopt;
    initial_ = row_;
    if (!run(info_.instructions)) return std::nullopt;
    return FrameRule{row_.cfa,        row_.return_address, row_.frame_pointer, row_.is_outermost,
                     info_.is_signal, info_.begin,         info_.end,          frame_pointer_set_};
  }

 private:
  struct Row {
    Formula cfa, return_address, frame_pointer;
    bool is_outermost = false;
  };

  // The first three codes have an operand in their low six bits.
  enum Code : std::uint8_t {
    kAdvance = 0x40,
    kOffset = 0x80,
    kRestore = 0xc0,
    kNop = 0,
    kAdvance1 = 2,
    kAdvance2,
    kAdvance4,
    kOffsetExtended,
    kRestoreExtended,
    kUndefined,
    kSameValue,
    kRegister,
    kRememberState,
    kRestoreState,
    kDefineCfa,
    kDefineCfaRegister,
    kDefineCfaOffset,
    kDefineCfaExpression,
    kExpression,
    kOffsetExtendedSigned,
    kDefineCfaSigned,
    kDefineCfaOffsetSigned,
    kValueOffset,
    kValueOffsetSigned,
    kValueExpression,
    kToggleReturnAddressSigning = 0x2d,
    kArgumentsSize,
  };

  bool run(Bytes instructions) {
    in_ = ByteReader(instructions);
    while (in_.left() > 0 && location_ <= instruction_) {
      const auto code = in_.fixed<std::uint8_t>();
      const std::uint8_t operand = code & 0x3f;
      if (code >= kRestore) {
        change_register(kRestoreExtended, operand);
      } else if (code >= kOffset) {
        change_register(kOffsetExtended, operand);
      } else if (code >= kAdvance) {
        location_ += operand * info_.code_factor;
      } else if (!change_row(code)) {
        change_register(code, in_.varint());
      }
      if (frame_pointer_set_ == 0 && row_.cfa.base == Base::frame_pointer) frame_pointer_set_ = location_;
    }
    return in_.ok();
  }

  // Returns false if the code is not one of these.
  bool change_row(std::uint8_t code) {
    switch (code) {
      case kNop:
      case kToggleReturnAddressSigning:
        break;
      case kArgumentsSize:
        in_.varint();
        break;
      case kAdvance1:
        location_ += in_.fixed<std::uint8_t>() * info_.code_factor;
        break;
      case kAdvance2:
        location_ += in_.fixed<std::uint16_t>() * info_.code_factor;
        break;
      case kAdvance4:
        location_ += in_.fixed<std::uint32_t>() * info_.code_factor;
        break;
      case kRememberState:
        if (remembered_count_ == remembered_.size()) in_.fail();
        if (in_.ok()) remembered_[remembered_count_++] = row_;
        break;
      case kRestoreState:
        if (remembered_count_ == 0) in_.fail();
        if (in_.ok()) row_ = remembered_[--remembered_count_];
        break;
      case kDefineCfa:
      case kDefineCfaSigned:
        row_.cfa = {.base = base_of(in_.varint())};
        row_.cfa.offset = code == kDefineCfa ? in_.varint() : signed_leb128(in_) * info_.data_factor;
        break;
      case kDefineCfaRegister:
        row_.cfa = {.base = base_of(in_.varint()), .offset = row_.cfa.offset};
        break;
      case kDefineCfaOffset:
        row_.cfa.offset = in_.varint();
        break;
      case kDefineCfaOffsetSigned:
        row_.cfa.offset = signed_leb128(in_) * info_.data_factor;
        break;
      case kDefineCfaExpression:
        row_.cfa = reduce_expression(in_.entry(), instruction_);
        break;
      default:
        return false;
    }
    return true;
  }

  Formula read_formula(std::uint8_t code, std::uint64_t number) {
    switch (code) {
      case kOffsetExtended:
      case kValueOffset:
        return {.base = Base::cfa, .loads = code == kOffsetExtended, .offset = in_.varint() * info_.data_factor};
      case kOffsetExtendedSigned:
      case kValueOffsetSigned:
        return {.base = Base::cfa,
                .loads = code == kOffsetExtendedSigned,
                .offset = signed_leb128(in_) * info_.data_factor};
      case kRestoreExtended:
        return number == kFramePointer ? initial_.frame_pointer : initial_.return_address;
      case kUndefined:
        return {};
      case kSameValue:
        return {.base = base_of(number)};
      case kRegister:
        return {.base = base_of(in_.varint())};
      case kExpression:
        return loaded(reduce_expression(in_.entry(), instruction_));
      case kValueExpression:
        return reduce_expression(in_.entry(), instruction_);
      default:
        in_.fail();
        return {};
    }
  }

  void change_register(std::uint8_t code, std::uint64_t number) {
    const Formula formula = read_formula(code, number);
    if (number == kFramePointer) row_.frame_pointer = formula;
    if (number != info_.return_register) return;
    row_.return_address = formula;
    row_.is_outermost = code == kUndefined;
  }

  const CallFrameInfo& info_;
  std::uint64_t instruction_;
  std::uint64_t location_;
  std::uint64_t frame_pointer_set_ = 0;
  ByteReader in_;
  Row row_;
  Row initial_;
  std::size_t remembered_count_ = 0;
  std::array<Row, 4> remembered_;
};

}  // namespace

std::optional<std::uint64_t> FrameEntry::cie_address() const {
  ByteReader in(bytes);
  in.fixed<std::uint32_t>();
  const auto distance = in.fixed<std::uint32_t>();
  return distance != 0 ? std::optional(address + sizeof(std::uint32_t) - distance) : std::nullopt;
}

std::optional<std::uint64_t> function_begin_of(const FrameEntry& cie, const FrameEntry& fde) {
  const std::optional<CallFrameInfo> info = parse_entries(cie, fde);
  return info ? std::optional(info->begin) : std::nullopt;
}

std::optional<FrameRule> frame_rule_at(std::uint64_t instruction, const FrameEntry& cie, const FrameEntry& fde) {
  const std::optional<CallFrameInfo> info = parse_entries(cie, fde);
  if (!info || instruction < info->begin || instruction >= info->end) return std::nullopt;
  return RowFinder(*info, instruction).find();
}

}  // namespace tacho
