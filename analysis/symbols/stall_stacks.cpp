#include "analysis/symbols/stall_stacks.hpp"

#include <algorithm>
#include <array>

#include "collectors/selection/selection.hpp"
#include "formats/bytes.hpp"

namespace tacho {
namespace {

constexpr std::string_view kRuntimeModules =
    "libc.so* libc-2.* libpthread* libstdc++.so* libc++.so* libgcc_s.so* ld-linux* lib*san.so* libtacho-preload.so";

// Library functions that end up in the program's own binary, through inlining or static linking.
constexpr std::string_view kRuntimeFunctions = "std::* __* _M_* _start pthread_* futex_* lll_*";

struct FutexUser {
  std::string_view functions;
  std::string_view object;
};
constexpr std::array<FutexUser, 4> kFutexUsers = {{
    {"*pthread_cond_* std::*condition_variable*", "condition"},
    {"*sem_wait* *sem_timedwait* *sem_clockwait*", "semaphore"},
    {"*pthread_rwlock_*", "rwlock"},
    {"*pthread_barrier_*", "barrier"},
}};

bool is_in_runtime(const Recording& recording, std::uint64_t address) {
  return std::ranges::any_of(recording.modules, [&](const LoadedModule& module) {
    return module.begin <= address && address < module.end && any_matches(kRuntimeModules, name_in_path(module.path));
  });
}

// "load(int) const" gives "load".
std::string_view without_parameters(std::string_view function) {
  std::size_t open = 0;
  const std::string_view name = function.ends_with(" const") ? function.substr(0, function.size() - 6) : function;
  for (std::size_t at = name.ends_with(')') ? name.size() : 0; at-- > 1;) {
    if (name[at] == ')') ++open;
    if (name[at] == '(' && --open == 0) return name.substr(0, at).ends_with("operator") ? name : name.substr(0, at);
  }
  return function;
}

// A template's name may start with its result, as in "void std::this_thread::sleep_for<long>()".
bool is_runtime_function(std::string_view function) {
  const std::string_view head = function.substr(0, function.find_first_of("<("));
  return any_matches(kRuntimeFunctions, head.substr(head.rfind(' ') + 1));
}

std::optional<std::string_view> futex_used_by(std::string_view function) {
  for (const FutexUser& user : kFutexUsers) {
    if (any_matches(user.functions, function)) return user.object;
  }
  return std::nullopt;
}

}  // namespace

NamedStall StallStacks::name(const Stall& stall) {
  NamedStall named{stall};
  if (stall.scope) named.scope_label = trace_.label(*stall.scope);
  const auto recording = std::ranges::find(trace_.recordings(), stall.recording, &Recording::id);
  if (recording == trace_.recordings().end()) return named;

  for (ByteReader in(as_bytes(stall.addresses)); in.left() >= sizeof(std::uint64_t);) {
    // A return address may belong to the next line or function; the byte before it is in the call.
    const std::uint64_t address = in.fixed<std::uint64_t>() - (named.stack.empty() ? 0 : 1);
    const Argument field{
        "addresses", FieldType::binary, 0, {reinterpret_cast<const char*>(&address), sizeof address}, false,
        false,       Field::addresses};
    const Event frame{.type = EventType::stack, .time = stall.seen_at, .recording = &*recording, .args = {&field, 1}};
    const bool in_runtime = is_in_runtime(*recording, address);
    for (const std::string_view function : stacks_.of(frame).functions) {
      named.stack.emplace_back(function);
      if (!in_runtime && !is_runtime_function(function)) {
        named.callers.emplace_back(without_parameters(function));
      } else if (named.object == "futex" && named.callers.empty()) {
        named.object = futex_used_by(function).value_or("futex");
      }
    }
  }
  return named;
}

}  // namespace tacho
