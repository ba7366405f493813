#include "collectors/unwind/pe_modules.hpp"
#include "formats/write/about.hpp"
#include "platform/windows.hpp"
#include "sdk/session/crash_stack.hpp"

namespace tacho {
namespace {

constexpr int kMaxFrames = 128;

// Not every compiler can catch a fault, so what the unwinder will read is checked before each step.
class ContextUnwinder {
 public:
  explicit ContextUnwinder(const CONTEXT& context) : context_(context) {
    // After an overflow the stack pointer may be a whole frame past the part that can be read.
    MEMORY_BASIC_INFORMATION region{};
    VirtualQuery(reinterpret_cast<const void*>(context.Rsp), &region, sizeof region);
    const void* stack = region.AllocationBase;
    for (; stack != nullptr && region.AllocationBase == stack && end_ == 0;) {
      const auto begin = reinterpret_cast<std::uint64_t>(region.BaseAddress);
      if (region.State == MEM_COMMIT && region.Protect == PAGE_READWRITE) {
        begin_ = begin;
        end_ = begin + region.RegionSize;
      }
      if (VirtualQuery(reinterpret_cast<const void*>(begin + region.RegionSize), &region, sizeof region) == 0) break;
    }
  }

  [[nodiscard]] std::uint64_t address() const { return context_.Rip; }

  // Moves to the caller. False if there is none.
  bool step() {
    const std::uint64_t before = context_.Rsp;
    DWORD64 base = 0;
    if (RUNTIME_FUNCTION* function = RtlLookupFunctionEntry(context_.Rip, &base, nullptr)) {
      if (!is_in_stack(std::max(before, begin_)) || !has_good_frame_pointer(base + function->UnwindData)) return false;
      void* handler_data = nullptr;
      DWORD64 frame = 0;
      RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context_.Rip, function, &context_, &handler_data, &frame, nullptr);
    } else {
      // A leaf function, or a call through a bad pointer: the return address is on top. No outer frame can be one.
      if (stepped_ || !is_in_stack(before)) return false;
      context_.Rip = load<std::uint64_t>(reinterpret_cast<const std::uint8_t*>(before));
      context_.Rsp += sizeof(std::uint64_t);
    }
    stepped_ = true;
    return context_.Rip != 0 && context_.Rsp > before;
  }

 private:
  [[nodiscard]] bool is_in_stack(std::uint64_t address) const {
    return address >= begin_ && address < end_ && end_ - address >= sizeof(std::uint64_t);
  }

  // The fourth byte of UNWIND_INFO has the number of the frame's register, in the order that CONTEXT has them.
  [[nodiscard]] bool has_good_frame_pointer(std::uint64_t unwind_info) const {
    const std::size_t number = reinterpret_cast<const std::uint8_t*>(unwind_info)[3] & 15U;
    const auto* registers = reinterpret_cast<const std::uint8_t*>(&context_) + offsetof(CONTEXT, Rax);
    // The innermost function may not have set its frame pointer yet.
    return number == 0 || !stepped_ || is_in_stack(load<std::uint64_t>(registers + number * sizeof(std::uint64_t)));
  }

  CONTEXT context_;
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
  bool stepped_ = false;
};

}  // namespace

void write_stack(const Fault& fault, ByteWriter& out) {
  if (fault.context == nullptr) return;
  ContextUnwinder unwinder(*static_cast<const CONTEXT*>(fault.context));
  for (int frames = 0; frames < kMaxFrames && (frames == 0 || unwinder.step()); ++frames) {
    const std::size_t whole = out.size();
    const ModuleAt module = module_at(unwinder.address()).value_or(ModuleAt{});
    write_record(out, "frame", unwinder.address(), module.path, module.build_id,
                 module.path.empty() ? "" : FixedText<24>::of(unwinder.address() - module.base).view());
    if (!out.ok()) return out.rewind(whole);
  }
}

Bytes module_records() { return watched_module_records(); }

}  // namespace tacho
