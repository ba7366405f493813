#include "formats/read/decoded_chunk.hpp"

#include "formats/read/vocabulary.hpp"

namespace tacho {
namespace {

// How many lookups ahead a table's memory is fetched.
constexpr std::size_t kPrefetchDistance = 8;

void set_value(Argument& argument, FieldType type, std::uint64_t word, Bytes text) {
  argument.type = type;
  if (storage_of(type) != FieldStorage::bytes) {
    argument.bits = word;
    return;
  }
  argument.bytes = as_text(text.subspan(word >> 32, static_cast<std::uint32_t>(word) >> kBytesFlagBits));
  argument.cut = (word & kBytesCut) != 0;
  argument.null = (word & kBytesNull) != 0;
}

void withhold(Argument& argument) {
  argument = {.key = argument.key, .type = FieldType::string, .null = true, .field = argument.field};
}

}  // namespace

void DecodedChunk::look_up_names(Vocabulary& vocabulary) {
  const std::vector<ChunkSite>& sites = directory.sites;
  meanings.assign(1, {});
  for (std::size_t code = 1; code < sites.size(); ++code) {
    if (code + kPrefetchDistance < sites.size()) vocabulary.prefetch(sites[code + kPrefetchDistance].hash);
    const auto [site, name] = vocabulary.site_of(sites[code].entry, sites[code].hash);
    meanings.push_back({site, name});
  }
  for (Segment& segment : directory.segments) {
    for (ListedScope& scope : segment.open) scope.site = meanings[scope.code].site;
  }
  NameTable& names = vocabulary.names();
  for (std::size_t at = 0; at < event_names.size(); ++at) {
    if (at + kPrefetchDistance < event_names.size()) names.prefetch(event_names[at + kPrefetchDistance].hash);
    const EventName& own = event_names[at];
    const Meaning of_site = meanings[own.site_code];
    meanings.push_back({of_site.site, names.with_text(of_site.name, own.text, own.hash), own.cut});
  }
}

void DecodedChunk::read_arguments(const Node& node, std::vector<Argument>& into, bool count_pairs,
                                  bool skips_id) const {
  into.clear();
  const Bytes text = directory.column(kText);
  const std::uint64_t* word = values.data() + node.values + (skips_id ? 1 : 0);
  const Site& site = *meanings[node.code].site;
  std::size_t position = skips_id ? 1 : 0;
  for (const SiteField& field : std::span(site.fields).subspan(position)) {
    if (storage_of(field.type) != FieldStorage::pairs) {
      Argument& argument = into.emplace_back();
      argument.key = field.name;
      argument.field = field.field;
      set_value(argument, field.type, *word++, text);
      if (field.is_withheld) withhold(argument);
      ++position;
      continue;
    }
    if (count_pairs) into.push_back({.key = field.name, .type = field.type, .bits = *word});
    for (std::uint64_t left = *word++; left > 0; --left, word += 3, ++position) {
      Argument key;
      set_value(key, FieldType::string, word[0], text);
      into.push_back({.key = key.bytes, .field = field_named(key.bytes)});
      set_value(into.back(), static_cast<FieldType>(word[1]), word[2], text);
      if (site.redaction != nullptr && site.redaction->hides(site, position, key.bytes, into.back().type))
        withhold(into.back());
    }
  }
}

}  // namespace tacho
