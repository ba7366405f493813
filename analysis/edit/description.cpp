#include "analysis/edit/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "formats/read/trace.hpp"

namespace tacho {
namespace {

constexpr std::array<std::string_view, 10> kRewritten = {"metadata", "start", "cut",    "chunks", "lost",
                                                         "note",     "gap",   "ending", "buffer", "symbols"};

void add_strings(std::string& out, const std::vector<std::string>& strings) {
  std::size_t most = kMaxVarint;
  for (const std::string& text : strings) most += kMaxVarint + text.size();
  std::vector<std::uint8_t> room(most);
  ByteWriter record(room);
  record.varint(strings.size());
  for (const std::string& text : strings) record.string(text);
  out += as_text(record.written());
}

template <class... Parts>
void add_record(std::string& out, const Parts&... parts) {
  add_strings(out, {fmt::format("{}", parts)...});
}

void add_symbols(std::string& out, const ModuleKey& module, const ModuleSymbols& symbols) {
  std::vector<std::string> record = {"symbols", module.first, module.second, "the number of texts"};
  std::map<std::string_view, std::size_t> numbers = {{"", 0}};
  const auto number_of = [&](std::string_view text) {
    const auto [entry, is_new] = numbers.try_emplace(text, numbers.size());
    if (is_new) record.emplace_back(text);
    return entry->second;
  };
  std::vector<std::uint64_t> table;
  for (const auto& [address, found] : symbols) {
    table.insert(table.end(), {address, found.size()});
    for (const Symbol& symbol : found) {
      table.insert(table.end(), {number_of(symbol.function), number_of(symbol.file),
                                 static_cast<std::uint64_t>(std::max(symbol.line, 0))});
    }
  }
  record[3] = std::to_string(numbers.size() - 1);
  for (const std::uint64_t number : table) record.push_back(std::to_string(number));
  add_strings(out, record);
}

}  // namespace

std::string describe(const Recording& recording) {
  std::string out;
  for (ByteReader in(as_bytes(recording.about)); in.left() > 0;) {
    const std::uint8_t* const begin = in.position();
    const std::uint64_t strings = in.varint(in.left());
    const std::string_view name = strings > 0 ? in.string() : "";
    for (std::uint64_t string = 1; string < strings; ++string) in.string();
    const bool of_crash = name == "crash" || name == "frame";
    if (of_crash ? recording.crash.has_value() : std::ranges::find(kRewritten, name) == kRewritten.end()) {
      out += as_text({begin, in.position()});
    }
  }

  add_record(out, "start", recording.start, recording.start_wall);
  if (recording.uncut_start) add_record(out, "cut", *recording.uncut_start);
  add_record(out, "chunks", recording.first_sequence, recording.next_sequence);
  add_record(out, "lost", recording.lost);
  for (const auto& [key, value] : recording.metadata) add_record(out, "metadata", key, value);
  for (const std::string& note : recording.notes) add_record(out, "note", note);
  for (const std::string& gap : recording.gaps) add_record(out, "gap", gap);
  for (const auto& [module, symbols] : recording.symbols) add_symbols(out, module, *symbols);
  if (recording.ending != EndingKind::unknown) {
    const std::string end = recording.end ? std::to_string(*recording.end) : "";
    add_record(out, "ending", name_of(recording.ending), end, recording.ending_detail);
  }
  if (out.size() > kMaxChunkBytes && !recording.symbols.empty()) {
    throw std::runtime_error("the functions' names do not fit in 16 MiB; cut a shorter range first");
  }
  return out;
}

Recording standalone(Recording recording) {
  for (const std::string& sentence : damage_of(recording)) {
    std::string gap = "This was made from a damaged trace: " + sentence + ".";
    if (std::ranges::find(recording.gaps, gap) == recording.gaps.end()) recording.gaps.push_back(std::move(gap));
  }
  if (recording.ending == EndingKind::running || recording.ending == EndingKind::unknown) {
    recording.end = end_of(recording);
    recording.ending_detail = recording.ending == EndingKind::unknown ? "the true ending is gone" : "";
    recording.ending = EndingKind::snapshot;
  }
  return recording;
}

void set_start(Recording& recording, Nanos start) {
  const auto later = static_cast<std::uint64_t>(start - recording.start);
  recording.start = start;
  recording.start_wall = static_cast<Nanos>(static_cast<std::uint64_t>(recording.start_wall) + later);
}

}  // namespace tacho
