#include "collectors/unwind/machine_code.hpp"
#include "collectors/unwind/unwinder.hpp"

namespace tacho {
namespace {

using Base = Formula::Base;

constexpr std::uint64_t kWord = sizeof(std::uint64_t);

#if defined(__x86_64__)
constexpr std::uint64_t kAddressBits = ~std::uint64_t{0};
// A function that has pushed nothing.
constexpr FrameRule kLeafRule = {.cfa = {.base = Base::stack_pointer, .offset = kWord},
                                 .return_address = {.base = Base::stack_pointer, .loads = true},
                                 .frame_pointer = {.base = Base::frame_pointer}};
#else
// Pointer authentication keeps a signature in the bits above these.
constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 48) - 1;
constexpr FrameRule kLeafRule = {.cfa = {.base = Base::stack_pointer},
                                 .return_address = {.base = Base::link_register},
                                 .frame_pointer = {.base = Base::frame_pointer}};
#endif

// A function whose frame pointer points to its caller's, which the return address follows.
constexpr FrameRule kFramePointerRule = {
    .cfa = {.base = Base::frame_pointer, .offset = 2 * kWord},
    .return_address = {.base = Base::frame_pointer, .loads = true, .offset = kWord},
    .frame_pointer = {.base = Base::frame_pointer, .loads = true}};

}  // namespace

inline std::optional<std::uint64_t> Unwinder::stack_word(std::uint64_t address) const {
  const std::uint64_t offset = address - stack_address_;
  if (stack_.size() < kWord || offset > stack_.size() - kWord) return std::nullopt;
  return load<std::uint64_t>(stack_.data() + offset);
}

inline std::optional<std::uint64_t> Unwinder::evaluate(const Formula& formula, const Registers& registers,
                                                       std::optional<std::uint64_t> cfa) const {
  std::optional<std::uint64_t> value;
  if (formula.base == Base::cfa) value = cfa;
  if (formula.base == Base::stack_pointer) value = registers.stack_pointer;
  if (formula.base == Base::frame_pointer) value = registers.frame_pointer;
  if (formula.base == Base::link_register) value = registers.link_register;
  if (value) value = formula.loads ? stack_word(*value + formula.offset) : *value + formula.offset;
  if (value) *value += static_cast<std::uint64_t>(formula.addend);
  return value;
}

bool Unwinder::is_return_address(std::optional<std::uint64_t> address) {
  const std::uint64_t after = address.value_or(0) & kAddressBits;
  const CodeMap::Region* region = address ? code_.find(after - 1, now_) : nullptr;
  if (region == nullptr) return false;
  if (follows_call(memory_, after)) return true;
  // A signal handler returns to the kernel's trampoline, which has no call before it.
  const FrameRule* rule = tables_.rule_at(after - 1, *region);
  return rule != nullptr && rule->is_signal;
}

// The kernel does not report a blocked thread's frame pointer. A plain search of the stack would also find the frames
// of calls that have returned, so a candidate needs evidence that it belongs to this function.
std::optional<std::uint64_t> Unwinder::infer_frame_pointer(const Frame& frame, const FrameRule& rule) {
  if (rule.cfa.loads || rule.cfa.offset != kFramePointerRule.cfa.offset) return std::nullopt;
  const FrameSize size = frame_size_at(memory_, rule, frame.registers.instruction_pointer);
  std::uint64_t candidate = frame.registers.stack_pointer + size.bytes;
  // The prologue says where the frame ends. That is off if arguments have been pushed since.
  if (size.is_exact && is_return_address(stack_word(candidate + kWord))) return candidate;

  // Otherwise the frame ends at the first return address that follows a call of this very function.
  for (; const std::optional<std::uint64_t> address = stack_word(candidate + kWord); candidate += kWord) {
    if (code_.is_known(*address) && follows_call_of(memory_, *address, rule.function_begin)) return candidate;
  }
  return std::nullopt;
}

Unwinder::Step Unwinder::step_by_rule(Frame& frame, const FrameRule& rule) {
  const Registers& registers = frame.registers;
  const std::optional<std::uint64_t> cfa = evaluate(rule.cfa, registers, std::nullopt);
  const std::optional<std::uint64_t> address = evaluate(rule.return_address, registers, cfa);
  // Only a function that has called nothing can have a frame of no size.
  if (!cfa || !address || *cfa < registers.stack_pointer + (frame.was_interrupted ? 0 : 1)) return Step::failed;

  // In an epilogue, the rule still points to a saved frame pointer that has been popped into its register.
  const bool popped = frame.was_interrupted && rule.frame_pointer.base == Base::cfa && rule.frame_pointer.loads &&
                      *cfa + rule.frame_pointer.offset < registers.stack_pointer;
  const Frame caller = {
      {*address & kAddressBits, *cfa, popped ? registers.frame_pointer : evaluate(rule.frame_pointer, registers, cfa)},
      rule.is_signal};
  if (code_.find(caller.instruction(), now_) == nullptr) return Step::failed;
  frame = caller;
  return Step::reached_caller;
}

// For a JIT's code and for assembly without annotations. Neither rule is certain, so each must lead to a call.
Unwinder::Step Unwinder::step_without_rule(Frame& frame) {
  for (const FrameRule* rule : {&kLeafRule, &kFramePointerRule}) {
    if (rule == &kLeafRule && !frame.was_interrupted) continue;
    const std::optional<std::uint64_t> address = evaluate(rule->return_address, frame.registers, std::nullopt);
    if (is_return_address(address)) return step_by_rule(frame, *rule);
  }
  return Step::failed;
}

Unwinder::Step Unwinder::step(Frame& frame, const CodeMap::Region& region) {
  const FrameRule* rule = tables_.rule_at(frame.instruction(), region);
  if (rule == nullptr) return step_without_rule(frame);
  if (rule->is_outermost) return Step::reached_start;
  if (rule->cfa.base != Base::frame_pointer || frame.registers.frame_pointer) return step_by_rule(frame, *rule);

  const FrameRule kept = *rule;  // a copy, since inferring a frame pointer looks up other rules
  frame.registers.frame_pointer = infer_frame_pointer(frame, kept);
  return step_by_rule(frame, kept);
}

UnwoundStack Unwinder::unwind(const Registers& registers, Bytes stack, Nanos time) {
  stack_ = stack;
  stack_address_ = registers.stack_pointer;
  now_ = monotonic_now();

  ByteWriter addresses(addresses_);
  Frame frame{registers};
  Step last = Step::reached_caller;
  while (last == Step::reached_caller && !addresses.room().empty()) {
    addresses.fixed(frame.registers.instruction_pointer);
    const CodeMap::Region* region = code_.find(frame.instruction(), now_);
    if (region == nullptr) break;
    if (region->identity == 0) jit_names_.want(frame.instruction());
    if (logs_modules_) code_.log(frame.instruction(), time);
    last = step(frame, *region);
  }
  jit_names_.look_up(false);
  if (!keeps_descriptors_) close();
  return {addresses.written(), last == Step::reached_start};
}

Bytes Unwinder::leading_code_addresses(Bytes addresses) {
  now_ = monotonic_now();
  std::size_t size = 0;
  while (size < addresses.size() && code_.find(load<std::uint64_t>(addresses.data() + size) - 1, now_) != nullptr)
    size += kWord;
  if (!keeps_descriptors_) close();
  return addresses.first(size);
}

}  // namespace tacho
