#include "analysis/symbols/call_stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/wording/units.hpp"
#include "collectors/selection/selection.hpp"
#include "formats/bytes.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr std::string_view kUnknown = "[unknown]";

constexpr std::array<std::string_view, 7> kThreadStarts = {"main",
                                                           "_start",
                                                           "start_thread",
                                                           "__libc_start_main",
                                                           "__libc_start_call_main",
                                                           "execute_native_thread_routine",
                                                           "RtlUserThreadStart"};

// The libraries in which threads start.
constexpr std::string_view kRuntimes = "libc.so* libstdc++.so* ntdll.dll";

bool is_system_header(std::string_view path) {
  return path.starts_with("/usr/") && path.find("/include/") != std::string_view::npos;
}

// Several modules may have had this address. Finds the last one that was loaded by that time.
template <class Code>
const Code* code_at(const std::vector<Code>& all, std::uint64_t address, Nanos time) {
  const Code* found = nullptr;
  for (const Code& code : all) {
    if (address < code.begin || address >= code.end || code.loaded > time) continue;
    if (found == nullptr || code.loaded >= found->loaded) found = &code;
  }
  return found;
}

}  // namespace

const CallStacks::Place& CallStacks::place_of(const JitFunction& function) {
  Place& place = jit_places_[&function];
  if (!place.functions.empty()) return place;
  const std::string_view name = *names_.insert(function.name).first;
  return place = {{name}, {name}, {function.name, "", 0}};
}

const CallStacks::Place& CallStacks::place_of(const Recording& recording, const LoadedModule& module,
                                              std::uint64_t address) {
  Place& place = places_[{&module, address}];
  if (!place.functions.empty()) return place;
  // The path may be a Linux or a Windows one. Code without a file has a name such as "[vdso]".
  const std::size_t folder_end = module.path.find_last_of("/\\");
  const bool has_file = folder_end != std::string::npos;
  const std::string_view file = std::string_view(module.path).substr(folder_end + 1);
  const StackFrame frame{address, has_file ? module.path : "", module.build_id, address - module.bias,
                         recording.symbols_of({module.path, module.build_id})};
  const std::vector<Symbol> symbols = symbols_.find(frame, false);
  for (const Symbol& symbol : symbols) {
    // A zone takes its call stack in code that is inlined into the function which asks for it.
    if (&symbol != &symbols.back() && any_matches("*/TracyScoped.hpp */TracyC.h", symbol.file)) continue;
    std::string name = symbol.function;
    place.is_named = !name.empty();
    if (name.empty()) name = has_file ? fmt::format("{}+{:#x}", file, address - module.bias) : module.path;
    place.starts_thread |= std::find(kThreadStarts.begin(), kThreadStarts.end(), name) != kThreadStarts.end();
    place.in_runtime = symbol.function.empty() && any_matches(kRuntimes, file);
    const std::string_view counted_as =
        *names_.insert(place.is_named || !has_file ? name : fmt::format("unnamed code in {}", file)).first;
    if (place.functions.empty() || is_system_header(place.line.file)) {
      place.line = {name, symbol.file, symbol.line};
      std::ranges::fill(place.counted_as, counted_as);
    }
    place.counted_as.push_back(counted_as);
    place.functions.emplace_back(*names_.insert(std::move(name)).first);
  }
  return place;
}

const CallStack& CallStacks::of(const Event& event) {
  std::vector<std::string_view>& functions = stack_.functions;
  const auto add = [&](std::string_view name) {
    functions.push_back(name);
    stack_.counted_as.push_back(name);
  };
  functions.clear();
  stack_.counted_as.clear();
  stack_.compiled_functions.clear();
  stack_.is_named = false;
  stack_.module = kUnknown;
  static const SourceLine kNowhere{std::string(kUnknown), "", 0};
  stack_.line = &kNowhere;
  if (event.type == EventType::sample && event.number(Field::in_kernel) != 0) add("[kernel]");

  const Recording& recording = *event.recording;
  bool whole = event.number(Field::whole) != 0;
  bool ends_in_runtime = false;
  std::size_t depth = 0;
  std::size_t known = 0;
  for (ByteReader in(as_bytes(event.text(Field::addresses))); in.left() >= sizeof(std::uint64_t); ++depth) {
    // A return address may belong to the next line or function; the byte before it is in the call.
    const std::uint64_t address = in.fixed<std::uint64_t>() - (depth > 0 ? 1 : 0);
    const LoadedModule* module = code_at(recording.modules, address, event.time);
    const JitFunction* jit = module == nullptr ? code_at(recording.jit_functions, address, event.time) : nullptr;
    if (module == nullptr && jit == nullptr) {
      add(kUnknown);
      if (depth == 0) known = functions.size();
      continue;
    }
    const Place& place = module != nullptr ? place_of(recording, *module, address) : place_of(*jit);
    if (depth == 0) {
      stack_.line = &place.line;
      stack_.is_named = place.is_named;
      stack_.module =
          module != nullptr ? std::string_view(module->path).substr(module->path.find_last_of("/\\") + 1) : "[JIT]";
    }
    if (place.is_named) stack_.compiled_functions.push_back(place.functions.back());
    functions.insert(functions.end(), place.functions.begin(), place.functions.end());
    stack_.counted_as.insert(stack_.counted_as.end(), place.counted_as.begin(), place.counted_as.end());
    known = functions.size();
    whole |= place.starts_thread && (depth > 0 || place.functions.back() == "main");
    ends_in_runtime = depth > 0 && place.in_runtime;
  }
  // The address is not code: the chain of frame pointers has run into data, so the stack ends here.
  if (depth > 0) functions.resize(known);
  stack_.counted_as.resize(functions.size());
  if (functions.empty()) add(kUnknown);

  // Where the recorder does not say, a stack that ends in a system library probably ends where its thread began.
  stack_.cut_short = !whole && !(ends_in_runtime && event.find(Field::whole) == nullptr);
  if (event.is_call_stack()) return stack_;  // it is as deep as the program asked
  ++stacks_;
  if (stack_.cut_short) ++cut_short_;
  return stack_;
}

const CallStack& CallStacks::of(const Recording& recording, Nanos time, std::string_view addresses) {
  const std::array<Argument, 2> fields = {
      {{.key = {}, .type = FieldType::binary, .bytes = addresses, .field = Field::addresses},
       {.key = {}, .type = FieldType::boolean, .bits = 1, .field = Field::whole}}};
  return of(Event{.type = EventType::stack, .time = time, .recording = &recording, .args = fields});
}

std::vector<std::string> CallStacks::problems() const {
  std::vector<std::string> problems = symbols_.problems();
  if (cut_short_ > 0) {
    problems.push_back(fmt::format(
        "{} of {} are cut short, and lack their outermost callers. They are deeper than the part that is copied, are a "
        "fiber's, or pass through code with neither unwind tables nor frame pointers.",
        show_count(cut_short_), show_count(stacks_, "call stack")));
  }
  return problems;
}

std::string_view profiled_counter(const Trace& trace) {
  std::string_view first;
  for (const Recording& recording : trace.recordings()) {
    for (const Source& source : recording.sources) {
      std::string_view name = source.name;
      if (source.available && name == "PROFILE") return "cpu-clock";
      if (source.available && first.empty() && take_until(name, ":") == "sample") first = name;
    }
  }
  return first;
}

}  // namespace tacho
