// The sites of one place in the program that submits spans to a queue.
//
// A span is recorded frames after its submission, when the module that submitted it may have been unloaded. So these
// sites have their own copy of every text. They are never freed, and equal places share them.
#pragma once

#include <tacho/tacho.h>

#include <array>
#include <cstddef>

namespace tacho {

struct SpanSites {
  tacho_detail_site submit;
  tacho_detail_site span;
  tacho_detail_site drop;
  tacho_detail_site clock;
  tacho_text name;                               // unless each span has its own
  std::array<const char*, TACHO_MAX_ARGS> keys;  // likewise

  SpanSites* next;        // with the same hash
  std::size_t text_size;  // of the texts that follow this object
};

// `site` is the program's. It is never registered with a recording, so its key is free to remember the result. Returns
// null if there is no memory.
SpanSites* span_sites_of(tacho_detail_site& site, const tacho_detail_event& event);

}  // namespace tacho
