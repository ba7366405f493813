#include "sdk/queues/span_sites.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

#include "formats/crc32.hpp"
#include "sdk/record/slow_path.hpp"

namespace tacho {
namespace {

constinit std::array<std::atomic<SpanSites*>, 256> all_span_sites{};  // each publishes a list

Bytes texts_of(const SpanSites& sites) { return {reinterpret_cast<const std::uint8_t*>(&sites + 1), sites.text_size}; }

// The texts include all that tells two places apart but their lines: each key is followed by its type.
SpanSites* copy_sites(tacho_detail_site& site, const tacho_detail_event& event) {
  const bool has_own_names = (event.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0;
  const std::span args(event.args, (event.dynamic & TACHO_DETAIL_DYNAMIC_KEYS) != 0 ? 0 : event.count);
  const std::string_view function = text_or_empty(std::atomic_ref(site.function).load());
  const std::array<std::string_view, 4> texts = {
      text_or_empty(site.category), text_or_empty(site.file), function,
      has_own_names ? "" : (event.name.data == nullptr ? function : text_or_empty(event.name.data, event.name.size))};
  std::size_t size = 1;
  for (const std::string_view text : texts) size += text.size() + 1;
  for (const tacho_arg& arg : args) size += text_or_empty(arg.key).size() + 2;
  void* memory = std::calloc(1, sizeof(SpanSites) + size);
  if (memory == nullptr) return nullptr;

  auto* sites = new (memory) SpanSites{};
  char* to = reinterpret_cast<char*>(sites + 1);
  const auto copy = [&to](std::string_view text) { return std::exchange(to, std::ranges::copy(text, to).out + 1); };
  const auto site_of = [&, category = copy(texts[0]), file = copy(texts[1]), place = copy(texts[2])](int kind) {
    return tacho_detail_site{0, 0, static_cast<std::uint16_t>(kind), 0, site.line, category, file, place};
  };
  sites->submit = site_of(TACHO_DETAIL_KIND_QUEUE_SUBMIT);
  sites->span = site_of(TACHO_KIND_SPAN);
  sites->drop = site_of(TACHO_DETAIL_KIND_QUEUE_DROP);
  sites->clock = site_of(TACHO_DETAIL_KIND_QUEUE_CLOCK);
  sites->name = {copy(texts[3]), texts[3].size()};
  for (std::size_t i = 0; i < args.size(); ++i) {
    sites->keys[i] = copy(text_or_empty(args[i].key));
    *to++ = static_cast<char>(args[i].type);
  }
  *to = static_cast<char>(event.dynamic);
  sites->text_size = size;
  return sites;
}

// Threads that race here may each add a copy, which does no harm.
SpanSites* keep_once(SpanSites* made) {
  std::atomic<SpanSites*>& list = all_span_sites[(crc32(texts_of(*made)) + made->span.line) % all_span_sites.size()];
  for (SpanSites* known = list.load(); known != nullptr; known = known->next) {
    if (known->span.line != made->span.line || !std::ranges::equal(texts_of(*known), texts_of(*made))) continue;
    std::free(made);
    return known;
  }
  for (made->next = list.load(); !list.compare_exchange_weak(made->next, made);) {
  }
  return made;
}

}  // namespace

SpanSites* span_sites_of(tacho_detail_site& site, const tacho_detail_event& event) {
  const std::atomic_ref key(site.key);
  if (const std::uint64_t known = key.load(std::memory_order_acquire); known != 0)
    return reinterpret_cast<SpanSites*>(known);
  const ErrnoKept kept;
  SpanSites* sites = copy_sites(site, event);
  if (sites != nullptr) sites = keep_once(sites);
  key.store(reinterpret_cast<std::uintptr_t>(sites), std::memory_order_release);
  return sites;
}

}  // namespace tacho
