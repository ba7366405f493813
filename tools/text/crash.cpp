#include "tools/text/crash.hpp"

#include <array>

#include "analysis/symbols/symbols.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "formats/signals.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

struct FaultCode {
  int signal;
  int code;  // si_code
  const char* meaning;
};
constexpr std::array<FaultCode, 8> kFaultCodes = {{
    {kSigSegv, 1, "address not mapped"},
    {kSigSegv, 2, "access not permitted"},
    {kSigBus, 1, "misaligned address"},
    {kSigBus, 2, "nothing behind the mapping"},
    {kSigFpe, 1, "integer division by zero"},
    {kSigFpe, 3, "division by zero"},
    {kSigIll, 1, "illegal instruction"},
    {kSigIll, 2, "illegal instruction or operand"},
}};

struct NamedFrame {
  const StackFrame* frame;
  Symbol symbol;
};

std::vector<NamedFrame> name_frames(const Crash& crash, Symbols& symbols) {
  std::vector<NamedFrame> named;
  for (const StackFrame& frame : crash.stack) {
    for (Symbol& symbol : symbols.find(frame, !named.empty())) named.push_back({&frame, std::move(symbol)});
  }
  return named;
}

std::string location_of(const StackFrame& frame) {
  return frame.module.empty() ? hex(frame.address) : frame.module + "+" + hex(frame.module_address);
}

void write_frame(JsonWriter& json, const StackFrame& frame, const Symbol& symbol) {
  json.member("function", unless_empty(symbol.function));
  json.member("file", unless_empty(symbol.file));
  json.member("line", symbol.line > 0 ? std::optional(symbol.line) : std::nullopt);
  json.member("inlined", symbol.inlined);
  json.member("address", hex(frame.address));
  json.member("module", unless_empty(frame.module));
  json.member("build_id", unless_empty(frame.build_id));
  json.member("module_address", unless_empty(frame.module.empty() ? "" : hex(frame.module_address)));
}

}  // namespace

std::string show_fault(const Crash& crash) {
  std::string text = show_signal(crash.signal);
  for (const FaultCode& cause : kFaultCodes) {
    if (cause.signal == crash.signal && cause.code == crash.code) text += fmt::format(" ({})", cause.meaning);
  }
  for (const ExceptionKind& kind : kExceptionKinds) {
    if (kind.code == static_cast<std::uint32_t>(crash.code)) text += fmt::format(" ({})", kind.meaning);
  }
  return crash.address ? text + " at " + hex(*crash.address) : text;
}

void print_stack(TextBuffer& out, const Crash& crash) {
  Symbols symbols;
  int number = 0;
  for (const auto& [frame, symbol] : name_frames(crash, symbols)) {
    out.print("  #{:<2} {}{}  {}\n", number++, symbol.function.empty() ? "??" : label(symbol.function),
              symbol.inlined ? " (inlined)" : "",
              printable(symbol.file.empty() ? location_of(*frame) : fmt::format("{}:{}", symbol.file, symbol.line)));
  }
  for (const std::string& problem : symbols.problems()) out.print("  {}\n", printable(problem));
}

void write_crash(JsonWriter& json, const Crash& crash) {
  Symbols symbols;
  const std::vector<NamedFrame> named = name_frames(crash, symbols);
  json.member("signal", crash.signal);
  json.member("signal_name", show_signal(crash.signal));
  json.member("code", crash.code);
  json.member("address", unless_empty(crash.address ? hex(*crash.address) : ""));
  json.array("stack", [&] {
    for (const auto& [frame, symbol] : named) json.value(unless_empty(symbol.function).value_or(location_of(*frame)));
  });
  json.array("frames", [&] {
    for (const NamedFrame& each : named) json.object([&] { write_frame(json, *each.frame, each.symbol); });
  });
  json.values("symbol_problems", symbols.problems());
}

}  // namespace tacho
