// Names the events that take their function's name, so that no two functions of a recording share one.
//
// The first function with a name keeps it. An overload that comes later gets its parameters added, as in "draw(float)",
// and a static function of another file gets that file's name, as in "init (audio.c)".
#pragma once

#include <tacho/tacho.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "platform/mapping.hpp"
#include "platform/sync.hpp"
#include "sdk/buffer/signature.hpp"

namespace tacho {

class FunctionNames {
 public:
  // Calls `use(std::string_view name)`, unless the lock cannot be had. With signals blocked.
  template <class Use>
  void with_name_of(tacho_detail_site& site, const Use& use) {
    if (const TimedLock held(mutex_); held) use(name_of(site));
  }

 private:
  // Both members are hashes, as is Entry::name.
  struct Function {
    std::uint64_t parameters;
    std::uint64_t file;
  };
  struct Entry {
    std::uint64_t name;  // 0 in a free entry
    Function function;
  };

  std::string_view name_of(tacho_detail_site& site);
  // Gives `name_` to the function unless another function has it. Returns the function that now owns the name.
  Function claim(const Function& function);
  static Entry& entry_for(std::uint64_t name, const Mapping& table);

  Mutex mutex_;  // taken before SiteTable's
  Signature signature_;
  FixedText<2304> name_;
  Mapping table_;  // a hash table of entries
  std::size_t count_ = 0;
};

}  // namespace tacho
