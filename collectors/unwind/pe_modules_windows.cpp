#include "collectors/common/findings.hpp"
#include "collectors/unwind/pe_modules.hpp"
#include "platform/clock.hpp"
#include "platform/mapping.hpp"
#include "platform/sync.hpp"
#include "platform/windows.hpp"

// Must come after <windows.h>.
#include <psapi.h>
#include <winternl.h>

namespace tacho {
namespace {

// LDR_DLL_LOADED_NOTIFICATION_DATA, which no header has.
struct LoadNotice {
  ULONG flags;
  const UNICODE_STRING* path;
  const UNICODE_STRING* name;
  const std::uint8_t* base;
  ULONG size;
};
constexpr ULONG kLoaded = 1;
using Notify = void CALLBACK(ULONG, const LoadNotice*, void*);

constinit Mutex adding;                            // takes no other lock
constinit std::atomic<Findings*> known = nullptr;  // publishes it

struct ModuleRange : ModuleAt {
  std::uint64_t end = 0;
};

// The latest module that has had any of these addresses.
std::optional<ModuleRange> latest_in(std::uint64_t begin, std::uint64_t end) {
  std::optional<ModuleRange> latest;
  for (ByteReader in(watched_module_records()); in.left() > 0;) {
    std::array<std::string_view, 10> strings;
    for (std::string_view& text : std::span(strings).first(in.varint(strings.size()))) text = in.string();
    ModuleRange entry{{strings[1], strings[2]}};
    parse_number(strings[3], entry.base);
    parse_number(strings[4], entry.end);
    if (entry.base < end && begin < entry.end) latest = entry;
  }
  return latest;
}

void add(std::wstring_view wide_path, Bytes image, Nanos time) {
  // Static, because the calling thread's stack may be small.
  static std::array<char, sizeof(Path)> room;
  const TimedLock held(adding);
  if (!held) return;
  const std::string_view path = to_utf8(wide_path, room);
  const PdbIdentity pdb = pdb_of_image(image);
  const auto begin = reinterpret_cast<std::uint64_t>(image.data());
  const std::optional<ModuleRange> before = latest_in(begin, begin + image.size());
  if (before && before->base == begin && before->path == path && before->build_id == pdb.build_id.view()) return;
  known.load()->add("module", path, pdb.build_id, begin, begin + image.size(), begin, time, pdb.name, pdb.guid,
                    pdb.guid.empty() ? "" : FixedText<16>::of(pdb.age).view());
}

// This runs inside the loader, so it calls nothing that loads a module or that might not be ready.
void CALLBACK on_notice(ULONG reason, const LoadNotice* notice, void* /*context*/) {
  const SignalsBlocked blocked;
  if (reason != kLoaded) return;
  add({notice->path->Buffer, notice->path->Length / sizeof(wchar_t)}, {notice->base, notice->size}, monotonic_now());
}

ByteReader reader_at(Bytes image, std::size_t offset) {
  return ByteReader(image.subspan(std::min(offset, image.size())));
}

IMAGE_NT_HEADERS64 headers_of(Bytes image) {
  const auto offset = static_cast<std::size_t>(ByteReader(image).fixed<IMAGE_DOS_HEADER>().e_lfanew);
  const auto headers = reader_at(image, offset).fixed<IMAGE_NT_HEADERS64>();
  return headers.OptionalHeader.Magic == IMAGE_NT_OPTIONAL_HDR64_MAGIC ? headers : IMAGE_NT_HEADERS64{};
}

template <class Text>
void append_digits(Text& text, std::uint64_t number, int digits) {
  while (digits-- > 0) text.append("0123456789ABCDEF"[number >> 4 * digits & 15]);
}

PdbIdentity identity_in(ByteReader record) {
  PdbIdentity pdb;
  const bool known_form = as_text(record.bytes(4)) == "RSDS";
  const auto guid = record.fixed<GUID>();
  pdb.age = record.fixed<std::uint32_t>();
  if (!known_form || !record.ok()) return {};
  const std::string_view rest = as_text(record.bytes(record.left()));
  pdb.name = rest.substr(0, rest.find('\0'));

  std::uint64_t last = 0;
  for (const unsigned char byte : guid.Data4) last = last << 8 | byte;
  const std::array<std::pair<std::uint64_t, int>, 5> groups = {
      {{guid.Data1, 8}, {guid.Data2, 4}, {guid.Data3, 4}, {last >> 48, 4}, {last, 12}}};
  for (const auto& [number, digits] : groups) {
    append_digits(pdb.guid.append(pdb.guid.empty() ? "" : "-"), number, digits);
    append_digits(pdb.build_id, number, digits);
  }
  append_digits(pdb.build_id, pdb.age, static_cast<int>(FixedText<16>::of(Hex{pdb.age}).view().size()));
  return pdb;
}

}  // namespace

std::size_t size_of_image(const void* base) {
  return headers_of({static_cast<const std::uint8_t*>(base), page_size()}).OptionalHeader.SizeOfImage;
}

PdbIdentity pdb_of_image(Bytes image) {
  const IMAGE_OPTIONAL_HEADER64 header = headers_of(image).OptionalHeader;
  if (header.NumberOfRvaAndSizes <= IMAGE_DIRECTORY_ENTRY_DEBUG) return {};
  const IMAGE_DATA_DIRECTORY directory = header.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
  for (ByteReader in(reader_at(image, directory.VirtualAddress).bytes(directory.Size)); in.ok() && in.left() > 0;) {
    const auto entry = in.fixed<IMAGE_DEBUG_DIRECTORY>();
    if (entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW && entry.AddressOfRawData != 0) {
      return identity_in(ByteReader(reader_at(image, entry.AddressOfRawData).bytes(entry.SizeOfData)));
    }
  }
  return {};
}

void watch_modules() {
  constexpr DWORD kMaxModules = 4096;
  struct Listing {
    std::array<HMODULE, kMaxModules> modules;
    std::array<wchar_t, sizeof(Path)> path;
  };
  const auto listing = Mapped<Listing>::make();
  known = Mapped<Findings>::make().release();
  if (known == nullptr || !listing) return;

  // Subscribe before listing the modules, so that none is loaded unseen between the two steps.
  SystemFunction<LONG NTAPI(ULONG, Notify*, void*, void**)> subscribe{L"ntdll.dll", "LdrRegisterDllNotification"};
  if (void* cookie = nullptr; subscribe.get() != nullptr) subscribe.get()(0, on_notice, nullptr, &cookie);

  DWORD bytes = 0;
  K32EnumProcessModules(GetCurrentProcess(), listing->modules.data(), sizeof listing->modules, &bytes);
  for (HMODULE listed : std::span(listing->modules).first(std::min<std::size_t>(bytes / sizeof(void*), kMaxModules))) {
    // The reference keeps another thread from unloading it while its headers are read.
    HMODULE module = nullptr;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, reinterpret_cast<LPCWSTR>(listed), &module) == 0)
      continue;
    const DWORD size = GetModuleFileNameW(module, listing->path.data(), static_cast<DWORD>(listing->path.size()));
    add({listing->path.data(), size}, {reinterpret_cast<const std::uint8_t*>(module), size_of_image(module)}, 0);
    FreeLibrary(module);
  }
}

Bytes watched_module_records() { return known != nullptr ? known.load()->records() : Bytes(); }

std::optional<ModuleAt> module_at(std::uint64_t address) { return latest_in(address, address + 1); }

}  // namespace tacho
