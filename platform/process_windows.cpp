#include "platform/mapping.hpp"
#include "platform/process.hpp"
#include "platform/windows.hpp"

namespace tacho {
namespace {

// A variable's value, whose UTF-8 text follows in memory. It is never freed, since a caller may still hold it.
struct KeptValue {
  KeptValue* next;

  char* text() { return reinterpret_cast<char*>(this + 1); }
};

constinit std::atomic<KeptValue*> kept_values = nullptr;  // publishes them

const char* keep(std::string_view text) {
  for (KeptValue* kept = kept_values; kept != nullptr; kept = kept->next) {
    if (kept->text() == text) return kept->text();
  }
  auto* kept =
      static_cast<KeptValue*>(HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, sizeof(KeptValue) + text.size() + 1));
  if (kept == nullptr) return nullptr;
  text.copy(kept->text(), text.size());
  while (!kept_values.compare_exchange_weak(kept->next, kept)) {
  }
  return kept->text();
}

FixedText<256> read_program_name() {
  std::array<wchar_t, sizeof(Path)> path;
  const std::wstring_view whole(path.data(), GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  std::array<char, 255> room;
  std::string_view name = to_utf8(whole.substr(whole.rfind(L'\\') + 1), room);
  if (name.size() > 4 && equal_ignoring_case(name.substr(name.size() - 4), ".exe")) name.remove_suffix(4);
  return FixedText<256>::of(name);
}

}  // namespace

std::uint32_t current_pid() { return GetCurrentProcessId(); }

bool is_under_wine() {
  static constinit SystemFunction<const char*()> version{L"ntdll.dll", "wine_get_version"};
  return version.get() != nullptr;
}

std::optional<std::uint64_t> pid_namespace() { return 0; }

// Cached at load time: reading it may need the loader's lock, whose holder may be waiting for the writer.
FixedText<256> program_name() {
  static const FixedText<256> kName = read_program_name();
  return kName;
}

std::string_view system_name() { return "windows"; }

FixedText<256> host_name() {
  std::array<wchar_t, 256> name{};
  auto size = static_cast<DWORD>(name.size());
  std::array<char, 255> room;
  GetComputerNameW(name.data(), &size);
  return FixedText<256>::of(to_utf8(name.data(), room));
}

const char* environment_variable(const char* name) {
  std::array<wchar_t, 64> wide_name{};
  std::copy_n(name, std::min(std::strlen(name), wide_name.size() - 1), wide_name.data());
  const DWORD room = GetEnvironmentVariableW(wide_name.data(), nullptr, 0);
  // Each UTF-16 unit takes two bytes, and its UTF-8 form up to three more.
  const Mapping memory = room == 0 ? Mapping() : Mapping::anonymous(std::size_t{room} * 5);
  if (!memory) return nullptr;
  auto* const wide = reinterpret_cast<wchar_t*>(memory.data());
  const DWORD size = GetEnvironmentVariableW(wide_name.data(), wide, room);
  return keep(to_utf8({wide, size < room ? size : 0}, {reinterpret_cast<char*>(wide + room), std::size_t{room} * 3}));
}

Path default_buffer_folder() {
  std::array<wchar_t, MAX_PATH + 2> path{};
  GetTempPathW(static_cast<DWORD>(path.size()), path.data());
  std::array<char, 3 * path.size()> room;
  return Path::of(to_utf8(path.data(), room));
}

}  // namespace tacho
