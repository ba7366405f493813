#include "sdk/buffer/function_names.hpp"

#include <algorithm>
#include <atomic>

namespace tacho {

FunctionNames::Entry& FunctionNames::entry_for(std::uint64_t name, const Mapping& table) {
  const std::span entries(reinterpret_cast<Entry*>(table.data()), table.size() / sizeof(Entry));
  for (std::size_t at = name >> 32;; ++at) {
    Entry& entry = entries[at % entries.size()];
    if (entry.name == 0 || entry.name == name) return entry;
  }
}

FunctionNames::Function FunctionNames::claim(const Function& function) {
  const std::span entries(reinterpret_cast<const Entry*>(table_.data()), table_.size() / sizeof(Entry));
  if (2 * count_ >= entries.size()) {
    Mapping larger = Mapping::anonymous(std::max(4 * table_.size(), page_size()));
    if (!larger) return function;
    for (const Entry& entry : entries) {
      if (entry.name != 0) entry_for(entry.name, larger) = entry;
    }
    table_ = std::move(larger);
  }
  const std::uint64_t name = fnv1a(name_.view()) | 1;
  Entry& entry = entry_for(name, table_);
  if (entry.name == 0) {
    entry = {name, function};
    ++count_;
  }
  return entry.function;
}

std::string_view FunctionNames::name_of(tacho_detail_site& site) {
  signature_.parse(std::atomic_ref(site.function).load(), site.line);
  // A header's path may be spelled differently in each file that includes it.
  std::string_view file = site.file;
  file.remove_prefix(file.find_last_of("/\\") + 1);
  const std::string_view parameters = signature_.parameters();
  const Function function{fnv1a(parameters), fnv1a(file)};

  name_.assign(signature_.name());
  Function holder = claim(function);
  if (holder.parameters != function.parameters) {
    name_.append(parameters);
    holder = claim(function);
  }
  if (holder.file != function.file) name_.append(" (", file, ')');
  return name_.view();
}

}  // namespace tacho
