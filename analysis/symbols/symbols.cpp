#include "analysis/symbols/symbols.hpp"

namespace tacho {
namespace {

const std::vector<Symbol>* carried_symbols(const StackFrame& frame, std::uint64_t address) {
  if (!frame.symbols) return nullptr;
  const auto found = frame.symbols->find(address);
  return found != frame.symbols->end() ? &found->second : nullptr;
}

}  // namespace

std::vector<Symbol> Symbols::find(const StackFrame& frame, bool is_return_address) {
  if (frame.module.empty()) return {Symbol()};
  // A return address may belong to the next line or function; the byte before it is in the call.
  const std::uint64_t address = frame.module_address - (is_return_address ? 1 : 0);
  std::vector<Symbol>& symbols = found_[{frame.module, frame.build_id}][address];
  if (!symbols.empty()) return symbols;

  // A folder that the user names may have debug files that whoever embedded the names lacked.
  const std::vector<Symbol>* carried = carried_symbols(frame, address);
  if (carried == nullptr || folder()) symbols = find_in_module(frame, address);
  if (carried != nullptr && (symbols.empty() || symbols.front().function.empty())) symbols = *carried;
  return symbols;
}

}  // namespace tacho
