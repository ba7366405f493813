// System providers become flags and stack: items, and event providers etw: items.
#include <fmt/format.h>

#include <algorithm>

#include "tools/config/profile_draft.hpp"
#include "tools/config/wpr_keywords.hpp"
#include "tools/config/wpr_schema.hpp"

namespace tacho {
namespace {

constexpr int kBitsInGroup = 29;

bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void add_flag(const WprPart& keyword, std::string_view flag, ProfileDraft& draft) {
  if (!has(draft.profile.flags, flag)) draft.profile.flags.emplace_back(flag);
  if (flag == kCounterSamplesFlag) return;
  const std::string name = fmt::format("{} ({})", keyword.key, flag);
  if (flags_named(flag).none()) return draft.refuse(keyword, name, "Tacho has no source for it", is_strict(keyword));
  draft.add_item(std::string(flag));
  draft.refuse(keyword, name, draft.machine.why_no_flag(flag), is_strict(keyword), true);
}

void translate_keyword(const WprPart& keyword, ProfileDraft& draft) {
  if (const std::string_view flag = flag_of_keyword(keyword.key); !flag.empty()) return add_flag(keyword, flag, draft);
  draft.refuse(keyword, keyword.key, "it is no system keyword that Tacho knows", is_strict(keyword));
}

void translate_custom_keyword(const WprPart& keyword, ProfileDraft& draft) {
  const auto groups = static_cast<std::uint32_t>(wpr_number(keyword.key).value_or(0));
  for (int bit = 0; bit < kBitsInGroup; ++bit) {
    if ((groups >> bit & 1) == 0) continue;
    const std::uint32_t group = groups >> kBitsInGroup << kBitsInGroup | 1U << bit;
    if (const std::string_view flag = flag_of_group(group); !flag.empty()) {
      add_flag(keyword, flag, draft);
    } else {
      draft.refuse(keyword, fmt::format("{:#010x}", group), "it is no flag that Tacho knows", is_strict(keyword));
    }
  }
}

void translate_stack(const WprPart& stack, ProfileDraft& draft) {
  const std::string flag(flag_of_stack(stack.key));
  if (flag.empty()) return draft.refuse(stack, stack.key, "Tacho has no such event", is_strict(stack));
  // In WPR, asking for an event's stacks does not turn the event on. A stack: item would.
  if (!has(draft.profile.flags, flag)) return;
  if (!has(draft.profile.stacks, flag)) draft.profile.stacks.push_back(flag);
  if (flag == kCounterSamplesFlag) return;
  if (flags_named(flag).none()) return draft.refuse(stack, stack.key, "Tacho has no source for it", is_strict(stack));
  draft.add_item("stack:" + flag);
  draft.refuse(stack, stack.key, draft.machine.why_no_stacks(flag), is_strict(stack), true);
}

// The name must stay one item of a comma-separated list, and be safe between a shell's quotes.
bool fits_in_item(std::string_view name) {
  return std::ranges::none_of(name, [](char letter) {
    return letter < ' ' || letter > '~' || std::string_view(",+:'\"").find(letter) != std::string_view::npos;
  });
}

}  // namespace

void translate_system_providers(const std::vector<const WprPart*>& providers, ProfileDraft& draft) {
  std::vector<const WprPart*> stacks;
  for (const WprPart* provider : providers) {
    for (const WprPart& part : provider->parts) {
      if (part.kind == "Keyword") {
        translate_keyword(part, draft);
      } else if (part.kind == "CustomKeyword") {
        translate_custom_keyword(part, draft);
      } else if (part.kind == "Stack") {
        stacks.push_back(&part);
      } else {
        draft.ignore(part, *provider);
      }
    }
  }
  for (const WprPart* stack : stacks) translate_stack(*stack, draft);
}

void translate_event_provider(const WprPart& provider, ProfileDraft& draft) {
  const std::string name(provider.attribute("Name"));
  if (name.empty()) return;
  const bool strict = is_strict(provider);
  const std::string refusal = draft.machine.why_no_provider(name);
  Profile::Provider result{name, wpr_number(provider.attribute("Level")), {}, wpr_true(provider.attribute("Stack"))};
  for (const WprPart& part : provider.parts) {
    const std::optional<std::uint64_t> mask = wpr_number(part.key);
    if (part.kind != "Keyword") {
      if (refusal.empty()) draft.ignore(part, provider);
    } else if (mask) {
      result.keywords = result.keywords.value_or(0) | *mask;
    } else {
      draft.refuse(part, fmt::format("{} of {}", part.key, name), "Tacho takes a provider's keywords as numbers",
                   strict);
    }
  }
  if (std::ranges::count(draft.profile.providers, result) == 0) draft.profile.providers.push_back(result);

  if (wpr_true(provider.attribute("CaptureStateOnly"))) {
    return draft.refuse(provider, name, "it is only for its state, which Tacho does not ask for", strict);
  }
  if (!fits_in_item(name))
    return draft.refuse(provider, name, "no GUID or provider's name has such characters", strict);
  std::string text = name;
  if (result.level || result.keywords) text += result.level ? fmt::format(":{}", *result.level) : ":";
  if (result.keywords) text += fmt::format(":{:#x}", *result.keywords);
  if (!draft.selection.providers.choose(text, true, result.stacks)) {
    return draft.refuse(provider, name, "it has no name, or is past the limits of 512 providers and 255 characters",
                        strict);
  }
  draft.add_item((result.stacks ? "stack:etw:" : "etw:") + text);
  draft.refuse(provider, name, refusal, strict, true);
}

}  // namespace tacho
