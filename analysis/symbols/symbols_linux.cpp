#include "analysis/symbols/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>

namespace tacho {
namespace {

const Dwfl_Callbacks kCallbacks = {dwfl_build_id_find_elf, dwfl_standard_find_debuginfo, dwfl_offline_section_address,
                                   nullptr};

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

// Also removes a symbol version, such as "@@GLIBC_2.34".
std::string demangled(const char* symbol) {
  std::string name = text_of(symbol).substr(0, text_of(symbol).find('@'));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return plain ? plain.get() : name;
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

std::string function_of(Dwarf_Die& entry) {
  Dwarf_Attribute attribute;
  const char* linked = dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute));
  return demangled(linked != nullptr ? linked : dwarf_diename(&entry));
}

// Returns whether a function under `parent` holds the address, and adds the inlined calls that do, innermost first.
// dwarf_getscopes() would miss the functions that clang puts inside namespaces.
bool find_inlined(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& inlined) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_haspc(&child, address) > 0) {
      find_inlined(child, address, inlined);
      if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) inlined.push_back(child);
      return true;
    }
    if (find_inlined(child, address, inlined)) return true;
  }
  return false;
}

// Fills in the file and line of symbols.back(). Each function that was inlined there adds a symbol for its caller.
void add_places(Dwarf_Die& unit, Dwarf_Addr address, std::vector<Symbol>& symbols) {
  if (Dwarf_Line* line = dwarf_getsrc_die(&unit, address)) {
    symbols.back().file = text_of(dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &symbols.back().line);
  }
  std::vector<Dwarf_Die> inlined;
  // With -gsplit-dwarf the binary has only a skeleton of the unit, with the lines. The functions are in a .dwo file.
  std::uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  find_inlined(type == DW_UT_skeleton && split.cu != nullptr ? split : unit, address, inlined);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  for (Dwarf_Die& scope : inlined) {
    symbols.back().function = function_of(scope);
    symbols.back().inlined = true;
    symbols.push_back({"", text_of(dwarf_filesrc(files, number_of(scope, DW_AT_call_file), nullptr, nullptr)),
                       static_cast<int>(number_of(scope, DW_AT_call_line))});
  }
}

// Debug files come first, since a binary beside them may be stripped.
std::vector<std::string> candidates_for(const std::string& path, const std::string& build_id) {
  if (!Symbols::folder()) return {path};
  const std::string& folder = *Symbols::folder();
  const std::string name = std::filesystem::path(path).filename();
  const std::string by_id = build_id.size() > 2 ? build_id.substr(0, 2) + "/" + build_id.substr(2) : "";
  return {fmt::format("{}/.build-id/{}.debug", folder, by_id),
          fmt::format("{}/{}.debug", folder, name),
          fmt::format("{}/{}.debug", folder, path),
          fmt::format("{}/{}", folder, name),
          fmt::format("{}/{}", folder, path),
          path};
}

}  // namespace

class Symbols::Module {
 public:
  Module(const std::string& path, const std::string& build_id, std::vector<std::string>& problems) {
    std::optional<std::string> other_id;
    for (const std::string& candidate : candidates_for(path, build_id)) {
      if (!open(candidate)) continue;
      const std::string found = own_build_id();
      if (found == build_id) {
        if (found.empty())
          problems.push_back(fmt::format("{} has no build id: its names are wrong if it has been rebuilt.", path));
        return;
      }
      other_id = found;
    }
    module_ = nullptr;
    problems.push_back(
        other_id ? fmt::format("{} has changed (its build id is '{}', and was '{}'), so its frames have no names.",
                               path, *other_id, build_id)
                 : fmt::format("{} cannot be read here, so its frames have no names.", path));
  }

  std::vector<Symbol> find(Dwarf_Addr address) {
    std::vector<Symbol> symbols(1);
    if (module_ == nullptr) return symbols;
    // Clang writes no index of addresses, so every unit is asked.
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
      if (dwarf_haspc(unit, address - bias) <= 0) continue;
      add_places(*unit, address - bias, symbols);
      break;
    }
    symbols.back().function = demangled(dwfl_module_addrname(module_, address));
    return symbols;
  }

 private:
  bool open(const std::string& path) {
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
    session_.reset(dwfl_begin(&kCallbacks));
    if (!session_) return false;
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    return module_ != nullptr;
  }

  std::string own_build_id() {
    const unsigned char* bytes = nullptr;
    GElf_Addr address = 0;
    const int size = dwfl_module_build_id(module_, &bytes, &address);
    return size > 0 ? fmt::format("{:02x}", fmt::join(bytes, bytes + size, "")) : "";
  }

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
};

// Many distributions set this variable. With it, libdw would send build ids to a server and wait for the answer.
Symbols::Symbols() { unsetenv("DEBUGINFOD_URLS"); }

Symbols::~Symbols() = default;

std::vector<Symbol> Symbols::find_in_module(const StackFrame& frame, std::uint64_t address) {
  std::unique_ptr<Module>& module = modules_[{frame.module, frame.build_id}];
  if (!module) module = std::make_unique<Module>(frame.module, frame.build_id, problems_);
  return module->find(address);
}

}  // namespace tacho
