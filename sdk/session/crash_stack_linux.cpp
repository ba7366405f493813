#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>

#include "collectors/unwind/modules.hpp"
#include "formats/write/about.hpp"
#include "platform/libc.hpp"
#include "platform/signal_stack.hpp"
#include "platform/sync.hpp"
#include "sdk/session/crash_stack.hpp"

namespace tacho {
namespace {

constexpr Nanos kTimeLimit = 400 * kMillisecond;
constexpr std::size_t kStackNeeded = 6 << 10;

struct CrashFrame {
  std::uint64_t address;
  std::uint64_t in_module;
  std::string_view module;
  std::string_view build_id;
};

// This is static, because the handler may be running on a small alternate stack.
struct CrashWalk {
  std::array<CrashFrame, 128> frames;
  std::size_t count;
  std::uint64_t first_address;  // frames up to this address are the handler's own
  std::array<std::uint8_t, 16 << 10> text;
  ModuleList modules;
};

constinit std::atomic<std::uint32_t> walker = 0;
sigjmp_buf escape;  // NOLINT(modernize-avoid-c-arrays)
alignas(CrashWalk) std::array<std::byte, sizeof(CrashWalk)> walk_memory;

#if defined(__x86_64__)
std::uint64_t program_counter(const mcontext_t& machine) { return static_cast<std::uint64_t>(machine.gregs[REG_RIP]); }
void simulate_return(mcontext_t& machine) {
  machine.gregs[REG_RIP] =
      *reinterpret_cast<const greg_t*>(machine.gregs[REG_RSP]) - 1;  // NOLINT(performance-no-int-to-ptr)
  machine.gregs[REG_RSP] += sizeof(greg_t);
}
#else
std::uint64_t program_counter(const mcontext_t& machine) { return machine.pc; }
void simulate_return(mcontext_t& machine) { machine.pc = machine.regs[30] - 1; }
#endif

// Runs `step`, and abandons it if it faults or takes longer than kTimeLimit.
template <class Step>
void guarded(const Step& step) {
  sigevent alarm = signal_for_thread(SIGSEGV, current_tid());
  int timer = -1;
  const itimerspec limit{.it_interval = {}, .it_value = as_timespec(kTimeLimit)};
  const bool timed = syscall(SYS_timer_create, CLOCK_MONOTONIC, &alarm, &timer) == 0;

  sigset_t faults;
  sigset_t before;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_BLOCK, nullptr, &before);
  if (sigsetjmp(escape, 0) == 0) {  // NOLINT(cert-err52-cpp): nothing that it skips has a destructor
    walker = current_tid();
    pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
    if (timed) syscall(SYS_timer_settime, timer, 0, &limit, nullptr);
    step();
    const itimerspec never{};
    if (timed) syscall(SYS_timer_settime, timer, 0, &never, nullptr);
  }
  if (timed) syscall(SYS_timer_delete, timer);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  walker = 0;
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* argument) {
  CrashWalk& walk = *static_cast<CrashWalk*>(argument);
  const std::uint64_t address = _Unwind_GetIP(context);
  if (walk.first_address != 0) {
    if (address == walk.first_address) walk.first_address = 0;
  } else if (address != 0) {
    walk.frames[walk.count++] = {address, 0, {}, {}};
  }
  return walk.count < walk.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void find_modules(CrashWalk& walk) {
  ByteWriter text(walk.text);
  const auto since = [&text](std::size_t from) { return as_text(text.written().subspan(from)); };
  while (const std::optional<Module> module = walk.modules.next()) {
    std::string_view path;
    std::string_view build_id;
    for (CrashFrame& frame : std::span(walk.frames).first(walk.count)) {
      if (frame.address < module->begin || frame.address >= module->end) continue;
      if (path.empty()) {
        std::size_t from = text.size();
        text.bytes(as_bytes(module->path));
        path = since(std::exchange(from, text.size()));
        for (const std::uint8_t byte : module->build_id)
          text.bytes(as_bytes(FixedText<4>::of(Hex{0x100U + byte}).view().substr(1)));
        build_id = since(from);
      }
      if (text.ok()) frame = {frame.address, frame.address - module->bias, path, build_id};
    }
  }
}

}  // namespace

void prepare_stack_walk() {
  _Unwind_Backtrace([](_Unwind_Context* context,
                       void* /*unused*/) { return _Unwind_GetIP(context) == 0 ? _URC_NO_REASON : _URC_END_OF_STACK; },
                    nullptr);
}

void leave_stack_walk_if_inside() {
  if (walker != 0 && walker == current_tid()) siglongjmp(escape, 1);  // NOLINT(cert-err52-cpp)
}

void write_stack(const Fault& fault, ByteWriter& out) {
  if (fault.context == nullptr || is_short_of_signal_stack(kStackNeeded)) return;
  mcontext_t& machine = static_cast<ucontext_t*>(fault.context)->uc_mcontext;
  CrashWalk& walk = *new (walk_memory.data()) CrashWalk;
  walk.frames[0] = {program_counter(machine), 0, {}, {}};
  walk.count = 1;

  // After a call through a bad pointer there is no code to unwind from, but the return address is still in place.
  static mcontext_t original;
  const bool is_bad_call = fault.signal == SIGSEGV && fault.address == program_counter(machine);
  if (is_bad_call) original = machine;
  guarded([&] {
    if (is_bad_call) simulate_return(machine);
    if (is_bad_call) walk.frames[walk.count++] = {program_counter(machine) + 1, 0, {}, {}};
    walk.first_address = program_counter(machine);
    _Unwind_Backtrace(add_frame, &walk);
  });
  if (is_bad_call) machine = original;

  walk.modules.rewind();
  guarded([&] { find_modules(walk); });
  walk.modules.close();
  for (const CrashFrame& frame : std::span(walk.frames).first(walk.count)) {
    const std::size_t whole = out.size();
    write_record(out, "frame", frame.address, frame.module, frame.build_id,
                 frame.module.empty() ? "" : FixedText<24>::of(frame.in_module).view());
    if (!out.ok()) return out.rewind(whole);
  }
}

Bytes module_records() { return {}; }

}  // namespace tacho
