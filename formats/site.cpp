#include "formats/site.hpp"

#include <algorithm>

namespace tacho {

void SiteDescription::encode(ByteWriter& out) const {
  out.varint(flags);
  out.varint(fields.size());
  for (const FieldDescription& field : fields) out.fixed(field.type);
  for (const FieldDescription& field : fields) out.string(field.name);
  for (const std::string_view text : {type, name, category, unit, file, function}) out.string(text);
  out.varint(line);
  if (!detail.empty()) out.string(detail);
}

bool ParsedSite::has_text() const {
  return std::ranges::any_of(description_.fields, [](const FieldDescription& field) {
    return storage_of(field.type) == FieldStorage::bytes || storage_of(field.type) == FieldStorage::pairs;
  });
}

bool ParsedSite::parse(Bytes entry) {
  ByteReader in(entry);
  SiteDescription& site = description_;
  site.flags = static_cast<std::uint32_t>(in.varint());
  types_ = in.bytes(in.varint(kMaxFields));
  for (std::size_t i = 0; i < types_.size(); ++i) fields_[i] = {in.string(), FieldType{types_[i]}};
  site.fields = std::span(fields_).first(types_.size());
  for (std::string_view* text : {&site.type, &site.name, &site.category, &site.unit, &site.file, &site.function}) {
    *text = in.string();
  }
  site.line = static_cast<std::uint32_t>(in.varint());
  site.detail = in.left() > 0 ? in.string() : "";
  return in.ok();
}

}  // namespace tacho
