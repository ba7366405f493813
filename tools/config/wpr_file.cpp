#include "tools/config/wpr_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "platform/text.hpp"
#include "tools/config/wpr_schema.hpp"

namespace tacho {
namespace {

// Inheritance can expand a small file without bound, so there are limits.
constexpr std::size_t kLongestChain = 100;
constexpr std::size_t kMaxInOneElement = 4096;
constexpr std::size_t kMaxInAll = 500'000;

enum class Operation { set, add, remove };

Operation operation_of(const XmlElement& element, Operation otherwise) {
  const std::string_view word = element.attribute("Operation");
  if (word.empty()) return otherwise;
  if (equal_ignoring_case(word, "Set")) return Operation::set;
  return equal_ignoring_case(word, "Add") ? Operation::add : Operation::remove;
}

std::size_t size_of(const WprPart& part) {
  std::size_t size = 1;
  for (const WprPart& inner : part.parts) size += size_of(inner);
  return size;
}

// An event provider's keywords are masks, which overlap.
void remove_bits(WprPart& provider, std::uint64_t bits) {
  std::erase_if(provider.parts, [&](WprPart& keyword) {
    const std::optional<std::uint64_t> mask = keyword.kind == "Keyword" ? wpr_number(keyword.key) : std::nullopt;
    if (mask) keyword.key = fmt::format("{:#x}", *mask & ~bits);
    return mask && (*mask & ~bits) == 0;
  });
}

class Resolver {
 public:
  explicit Resolver(const std::string& path) : path_(path) {}

  void define(const XmlElement& element) {
    const auto [earlier, is_new] =
        definitions_.try_emplace({element.name, std::string(element.attribute("Id"))}, &element);
    if (is_new) return;
    refuse_line(path_, element.line,
                fmt::format("the Id '{}' is taken by line {}", element.attribute("Id"), earlier->second->line));
  }

  WprPart resolve(const XmlElement& element) {
    const std::string id(element.attribute("Id"));
    if (const auto again = std::ranges::find(chain_, &element); again != chain_.end()) {
      std::string cycle;
      for (auto link = again; link != chain_.end(); ++link) cycle += fmt::format("{} -> ", (*link)->attribute("Id"));
      refuse_line(path_, element.line,
                  fmt::format("'{}' inherits from itself: Base makes a cycle, {}{}", id, cycle, id));
    }
    if (chain_.size() > kLongestChain) {
      refuse_line(path_, element.line, fmt::format("bases go past the limit of {} deep", kLongestChain));
    }
    auto known = resolved_.find(&element);
    if (known == resolved_.end()) {
      chain_.push_back(&element);
      const std::string_view base = element.attribute("Base");
      WprPart part = base.empty() ? WprPart{element.name, "", ""} : look_up(element.name, base, element.line);
      part.key = id;
      part.line = element.line;
      part.attributes.erase("Default");
      apply(part, element, Operation::set);
      chain_.pop_back();
      known = resolved_.emplace(&element, std::move(part)).first;
    }
    if (size_ += size_of(known->second); size_ > kMaxInAll) {
      refuse_line(path_, element.line,
                  fmt::format("with all that they inherit, the elements pass the limit of {}", kMaxInAll));
    }
    return known->second;
  }

 private:
  WprPart look_up(const std::string& kind, std::string_view id, std::size_t line) {
    const auto found = definitions_.find({kind, std::string(id)});
    if (found != definitions_.end()) return resolve(*found->second);
    return {.kind = kind, .key = std::string(id), .list = "", .line = line, .undefined = std::string(id)};
  }

  // `usual` is the operation for lists without an Operation attribute.
  void apply(WprPart& to, const XmlElement& element, Operation usual) {
    for (const auto& [key, value] : element.attributes) to.attributes[key] = value;
    // Set replaces what is inherited, not an earlier list of the same element.
    std::set<std::string> given;
    for (const XmlElement& child : element.children) {
      if (!is_wpr_list(child.name)) {
        apply_item(to, child, "", usual == Operation::remove ? usual : Operation::add);
        continue;
      }
      const Operation operation = operation_of(child, usual);
      if (operation != Operation::remove && given.insert(child.name).second && operation == Operation::set) {
        std::erase_if(to.parts, [&](const WprPart& part) { return part.list == child.name; });
      }
      for (const XmlElement& item : child.children) apply_item(to, item, child.name, operation);
    }
  }

  void apply_item(WprPart& to, const XmlElement& item, const std::string& list, Operation operation) {
    const bool refers = item.name.ends_with("Id") && is_wpr_definition(item.name.substr(0, item.name.size() - 2));
    const std::string kind = item.name.substr(0, item.name.size() - (refers ? 2 : 0));
    if (is_wpr_amount(kind)) {
      if (operation != Operation::remove) apply_amount(to, item);
      return;
    }
    const bool defines = !refers && is_wpr_definition(kind);
    std::string key(item.attribute(defines ? "Id" : "Value"));
    // Blocks of sources are concatenated, and no item replaces another.
    if (kind.starts_with("ProfileSource")) key = std::to_string(++anonymous_);

    const auto same = std::ranges::find_if(to.parts, [&](const WprPart& part) {
      return part.kind == kind && (refers || defines ? part.key == key : equal_ignoring_case(part.key, key));
    });
    if (operation == Operation::remove) {
      if (const auto bits = wpr_number(key); bits && kind == "Keyword") return remove_bits(to, *bits);
      if (same == to.parts.end()) return;
      if (item.children.empty()) {
        to.parts.erase(same);
      } else {
        apply(*same, item, operation);
      }
    } else if (same != to.parts.end()) {
      apply(*same, item, Operation::add);
    } else {
      if (to.parts.size() == kMaxInOneElement) {
        refuse_line(path_, item.line, fmt::format("'{}' passes the limit of {} items", to.key, kMaxInOneElement));
      }
      WprPart part{kind, key, list, item.line};
      if (refers || defines) part = refers ? look_up(kind, key, item.line) : resolve(item);
      if (!defines) apply(part, item, Operation::set);
      part.list = list;
      to.parts.push_back(std::move(part));
    }
  }

  static void apply_amount(WprPart& to, const XmlElement& item) {
    auto amount = std::ranges::find(to.parts, item.name, &WprPart::kind);
    if (amount == to.parts.end()) amount = to.parts.insert(amount, {item.name, "0", ""});
    const std::uint64_t before = wpr_number(amount->key).value_or(0);
    const std::uint64_t given = wpr_number(item.attribute("Value")).value_or(0);
    const Operation operation = operation_of(item, Operation::set);
    const std::uint64_t changed = operation == Operation::add ? before + given : before - std::min(before, given);
    if (operation == Operation::set) amount->attributes.clear();
    for (const auto& [key, value] : item.attributes) amount->attributes[key] = value;
    amount->key = std::to_string(operation == Operation::set ? given : changed);
    amount->line = item.line;
  }

  const std::string& path_;
  std::map<std::pair<std::string, std::string>, const XmlElement*> definitions_;  // by kind and Id
  std::map<const XmlElement*, WprPart> resolved_;
  std::vector<const XmlElement*> chain_;
  std::size_t size_ = 0;
  std::size_t anonymous_ = 0;
};

std::string_view profile_name(const WprPart& profile) {
  return profile.attribute("Name").empty() ? profile.key : profile.attribute("Name");
}

}  // namespace

std::vector<WprPart> read_wpr_profiles(const std::string& path, XmlElement root) {
  Resolver resolver(path);
  std::vector<const XmlElement*> definitions;
  for (XmlElement& section : root.children) {
    if (is_wpr_definition(section.name)) {
      refuse_line(path, section.line, fmt::format("<{}> is outside <Profiles>", section.name));
    }
    if (section.name != "Profiles") continue;
    check_wpr(path, section);
    for (const XmlElement& element : section.children) {
      if (!is_wpr_definition(element.name)) continue;
      resolver.define(element);
      definitions.push_back(&element);
    }
  }
  std::vector<WprPart> profiles;
  for (const XmlElement* element : definitions) {
    if (WprPart part = resolver.resolve(*element); part.kind == "Profile") profiles.push_back(std::move(part));
  }
  if (profiles.empty()) refuse_line(path, root.line, fmt::format("<{}> has no <Profile> in <Profiles>", root.name));
  return profiles;
}

std::vector<const WprPart*> profiles_named(const std::vector<WprPart>& profiles, std::string_view name) {
  std::vector<const WprPart*> all;
  std::vector<const WprPart*> named;
  for (const WprPart& profile : profiles) {
    if (profile.key == name) return {&profile};
    all.push_back(&profile);
    const std::string with_detail = fmt::format("{}.{}", profile_name(profile), profile.attribute("DetailLevel"));
    if (equal_ignoring_case(profile.key, name) || equal_ignoring_case(profile_name(profile), name) ||
        equal_ignoring_case(with_detail, name)) {
      named.push_back(&profile);
    }
  }
  if (name.empty()) return all;
  if (!named.empty()) return named;
  throw std::runtime_error(
      fmt::format("no profile has the Id or Name '{}'; there are {}", name, list_profile_names(all)));
}

const WprPart* profile_to_record(const std::vector<const WprPart*>& profiles, bool prefer_ring) {
  const auto is_default = [](const WprPart* profile) { return wpr_true(profile->attribute("Default")); };
  const auto preferred = std::ranges::min_element(profiles, {}, [&](const WprPart* profile) {
    return std::array{!is_default(profile), equal_ignoring_case(profile->attribute("DetailLevel"), "Light"),
                      equal_ignoring_case(profile->attribute("LoggingMode"), "Memory") != prefer_ring};
  });
  const auto is_variant = [&](const WprPart* other) {
    return equal_ignoring_case(profile_name(*other), profile_name(**preferred));
  };
  return is_default(*preferred) || std::ranges::all_of(profiles, is_variant) ? *preferred : nullptr;
}

std::string list_profile_names(const std::vector<const WprPart*>& profiles) {
  std::set<std::string_view> seen;
  std::string list;
  for (const WprPart* profile : profiles) {
    if (seen.insert(profile_name(*profile)).second)
      list.append(list.empty() ? "" : ", ").append(profile_name(*profile));
  }
  return list;
}

}  // namespace tacho
