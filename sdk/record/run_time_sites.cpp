// Sites that a program creates at run time. Each holds a tacho_detail_site for each form of event.
#include <tacho/detail/queue_api.h>
#include <tacho/tacho.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

#include "sdk/record/record.hpp"

// The site's strings follow it in the same allocation.
struct tacho_site {
  std::array<tacho_detail_site, 4> forms;        // by the TACHO_DETAIL_DYNAMIC flags
  std::array<tacho_detail_site, 2> queue_forms;  // without arguments and with them
  const char* name;
  const char* unit;
};

namespace {

void emit(tacho_site* site, tacho_text name, std::uint32_t dynamic, const tacho_arg* args, std::size_t count) {
  if (!tacho_detail_on()) return;
  if (args == nullptr) count = 0;
  const auto kind = static_cast<tacho_kind>(site->forms[0].kind);
  tacho_arg value{};
  if (kind == TACHO_KIND_COUNTER) {
    if (count == 0 || args->type == TACHO_TYPE_STRING || args->type == TACHO_TYPE_ID128) return;
    value = tacho_detail_word("value", args->type, args->words[0]);
    args = &value;
    count = 1;
  }

  if (count != 0) dynamic |= TACHO_DETAIL_DYNAMIC_KEYS;
  if (kind == TACHO_KIND_BEGIN && dynamic == 0) return tacho_detail_begin(site->forms.data(), name.data, name.size);
  const tacho_detail_event event{name, site->unit, args, static_cast<std::uint32_t>(std::min(count, tacho::kMaxFields)),
                                 dynamic};
  tacho_detail_record(&site->forms[dynamic], &event);
}

}  // namespace

tacho_site* tacho_site_create(const tacho_site_info* info) noexcept {
  if (info == nullptr || static_cast<unsigned>(info->kind) > TACHO_DETAIL_LAST_KIND) return nullptr;
  std::array strings = {info->name, info->unit, info->category, info->file, info->function};
  std::size_t size = sizeof(tacho_site);
  for (const char* text : strings) size += text == nullptr ? 0 : std::strlen(text) + 1;
  auto* memory = static_cast<char*>(std::malloc(size));
  if (memory == nullptr) return nullptr;

  char* to = memory + sizeof(tacho_site);
  for (const char*& text : strings) {
    if (text == nullptr) continue;
    const std::size_t bytes = std::strlen(text) + 1;
    text = static_cast<const char*>(std::memcpy(to, text, bytes));
    to += bytes;
  }
  const auto [name, unit, category, file, function] = strings;
  const tacho_detail_site form{0, 0, static_cast<std::uint16_t>(info->kind), 0, info->line, category, file, function};
  return new (memory) tacho_site{{form, form, form, form}, {form, form}, name, unit};
}

void tacho_site_destroy(tacho_site* site) noexcept { std::free(site); }

bool tacho_site_enabled(tacho_site* site) noexcept { return site != nullptr && tacho::would_record(site->forms[0]); }

void tacho_emit(tacho_site* site, const tacho_arg* args, std::size_t count) noexcept {
  if (site != nullptr) emit(site, tacho_dynamic(site->name), 0, args, count);
}

void tacho_emit_named(tacho_site* site, tacho_text name, const tacho_arg* args, std::size_t count) noexcept {
  if (site != nullptr) emit(site, name, TACHO_DETAIL_DYNAMIC_NAME, args, count);
}

std::uint32_t tacho_queue_begin(tacho_queue* queue, tacho_site* site, const tacho_arg* args,
                                std::size_t count) noexcept {
  if (!tacho_site_enabled(site) || site->forms[0].kind != TACHO_KIND_SPAN) return TACHO_NO_SLOT;
  const bool has_args = args != nullptr && count != 0;
  const tacho_detail_event event{tacho_dynamic(site->name), nullptr, args,
                                 static_cast<std::uint32_t>(has_args ? std::min(count, tacho::kMaxFields) : 0),
                                 has_args ? std::uint32_t{TACHO_DETAIL_DYNAMIC_KEYS} : 0};
  return tacho_detail_queue_begin(queue, &site->queue_forms[has_args ? 1 : 0], &event);
}
