#include <fmt/format.h>

#include "analysis/symbols/symbols.hpp"
#include "collectors/unwind/pe_modules.hpp"
#include "platform/windows.hpp"

// Must come after <windows.h>.
#include <dbghelp.h>

namespace tacho {
namespace {

// Each module has its own DbgHelp session, so all can be loaded at the same address.
constexpr DWORD64 kBase = 0x1'0000'0000;
constexpr DWORD kAnySize = 0x7fff'0000;

// MinGW's headers lack the functions for inlined code.
constexpr const wchar_t* kDbgHelp = L"dbghelp.dll";
SystemFunction<DWORD WINAPI(HANDLE, DWORD64)> count_inlined{kDbgHelp, "SymAddrIncludeInlineTrace"};
SystemFunction<BOOL WINAPI(HANDLE, DWORD64, DWORD, DWORD64, DWORD64, DWORD*, DWORD*)> first_inlined{
    kDbgHelp, "SymQueryInlineTrace"};
SystemFunction<BOOL WINAPI(HANDLE, DWORD64, ULONG, DWORD64*, SYMBOL_INFO*)> inlined_symbol{kDbgHelp,
                                                                                           "SymFromInlineContext"};
SystemFunction<BOOL WINAPI(HANDLE, DWORD64, ULONG, DWORD64, DWORD*, IMAGEHLP_LINE64*)> inlined_line{
    kDbgHelp, "SymGetLineFromInlineContext"};

// Calls `find_symbol(SYMBOL_INFO*)` and `find_line(IMAGEHLP_LINE64*)`.
template <class FindSymbol, class FindLine>
Symbol symbol_from(const FindSymbol& find_symbol, const FindLine& find_line) {
  SYMBOL_INFO_PACKAGE named{};
  named.si.SizeOfStruct = sizeof named.si;
  named.si.MaxNameLen = MAX_SYM_NAME;
  IMAGEHLP_LINE64 line{};
  line.SizeOfStruct = sizeof line;
  Symbol symbol;
  if (find_symbol(&named.si) != 0) symbol.function = named.si.Name;
  if (find_line(&line) != 0) {
    symbol.file = line.FileName;
    symbol.line = static_cast<int>(line.LineNumber);
  }
  return symbol;
}

// Returns nothing if the file is not a PE module. None of the module's code is run.
std::optional<std::string> build_id_of_module(const std::string& path) {
  HMODULE module = LoadLibraryExW(WidePath(path.c_str()).c_str(), nullptr,
                                  LOAD_LIBRARY_AS_IMAGE_RESOURCE | LOAD_LIBRARY_AS_DATAFILE);
  // The low bits say how it was mapped: as a plain file, or laid out as for running.
  const auto address = reinterpret_cast<std::uintptr_t>(module);
  const auto* base = reinterpret_cast<const std::uint8_t*>(address & ~std::uintptr_t{3});
  std::optional<std::string> id;
  if (module != nullptr && (address & 1) == 0) id = pdb_of_image({base, size_of_image(base)}).build_id.view();
  if (module != nullptr) FreeLibrary(module);
  return id;
}

}  // namespace

class Symbols::Module {
 public:
  Module(const std::string& path, const std::string& build_id, std::vector<std::string>& problems) {
    std::vector<std::string> candidates = {path};
    if (folder()) candidates.insert(candidates.begin(), fmt::format("{}\\{}", *folder(), name_in_path(path)));
    std::optional<std::string> other_id;
    for (const std::string& candidate : candidates) {
      // Skip a recorded path with no drive letter: it could name a network share, to which Windows would sign in.
      const bool remote = &candidate == &candidates.back() && path.find(':') != 1;
      const std::optional<std::string> found = remote ? std::nullopt : build_id_of_module(candidate);
      if (found == build_id && open(candidate)) {
        if (build_id.empty())
          problems.push_back(fmt::format("{} names no PDB: its names are wrong if it has been rebuilt.", path));
        return;
      }
      if (found) other_id = found;
    }
    problems.push_back(
        other_id ? fmt::format("{} has changed (its build id is '{}', and was '{}'), so its frames have no names.",
                               path, *other_id, build_id)
                 : fmt::format("{} cannot be read here, so its frames have no names.", path));
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() {
    if (open_) SymCleanup(this);
  }

  std::vector<Symbol> find(DWORD64 address) {
    if (!open_) return {Symbol()};
    address += kBase;
    DWORD64 offset = 0;
    DWORD column = 0;
    std::vector<Symbol> symbols;
    DWORD context = 0;
    DWORD frame = 0;
    const bool can_inline = count_inlined.get() != nullptr && first_inlined.get() != nullptr &&
                            inlined_symbol.get() != nullptr && inlined_line.get() != nullptr;
    DWORD inlined = can_inline ? count_inlined.get()(this, address) : 0;
    if (inlined != 0 && first_inlined.get()(this, address, 0, address, address, &context, &frame) == 0) inlined = 0;
    for (; inlined > 0; --inlined, ++context) {
      symbols.push_back(
          symbol_from([&](SYMBOL_INFO* to) { return inlined_symbol.get()(this, address, context, &offset, to); },
                      [&](IMAGEHLP_LINE64* to) { return inlined_line.get()(this, address, context, 0, &column, to); }));
      symbols.back().inlined = true;
    }
    // Without a PDB, the nearest export would be given as the name of any code after it.
    const auto find_symbol = [&](SYMBOL_INFO* to) {
      return SymFromAddr(this, address, &offset, to) != 0 && ((to->Flags & SYMFLAG_EXPORT) == 0 || offset < 256);
    };
    symbols.push_back(symbol_from(
        find_symbol, [&](IMAGEHLP_LINE64* to) { return SymGetLineFromAddr64(this, address, &column, to); }));
    return symbols;
  }

 private:
  // DbgHelp takes only a PDB with the module's GUID and age. It is given no symbol server to ask.
  bool open(const std::string& path) {
    SymSetOptions(SYMOPT_UNDNAME | SYMOPT_LOAD_LINES | SYMOPT_EXACT_SYMBOLS | SYMOPT_FAIL_CRITICAL_ERRORS |
                  SYMOPT_NO_PROMPTS | SYMOPT_IGNORE_NT_SYMPATH);
    // Normalise the path first: DbgHelp would split it at a `;`, even in a folder that a later `..` cancels.
    const Path plain = WidePath(path.c_str()).shown();
    const std::string folders = fmt::format("{};{}", folder().value_or(""), folder_in_path(plain));
    if (SymInitialize(this, folders.c_str(), FALSE) == 0) return false;
    open_ = SymLoadModuleExW(this, nullptr, WidePath(path.c_str()).c_str(), nullptr, kBase, kAnySize, nullptr, 0) != 0;
    if (!open_) SymCleanup(this);
    return open_;
  }

  bool open_ = false;  // `this` serves as the DbgHelp session's handle
};

Symbols::Symbols() = default;
Symbols::~Symbols() = default;

std::vector<Symbol> Symbols::find_in_module(const StackFrame& frame, std::uint64_t address) {
  std::unique_ptr<Module>& module = modules_[{frame.module, frame.build_id}];
  if (!module) module = std::make_unique<Module>(frame.module, frame.build_id, problems_);
  return module->find(address);
}

}  // namespace tacho
