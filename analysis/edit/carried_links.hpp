// The async spans and flows that have not ended at a cut, and the locks that are held or waited for.
#pragma once

#include <map>
#include <tuple>

#include "analysis/edit/carried_event.hpp"
#include "formats/read/links.hpp"

namespace tacho {

class CarriedLinks {
 public:
  explicit CarriedLinks(NameTable& names) : names_(names), categories_(names) {}

  // For each event with an id, in time order. `fiber` is the one that the stream is running, and `stay` is needed only
  // if that waits for a lock or acquires one.
  void add(const std::shared_ptr<const CarriedStream>& stream, std::optional<std::uint64_t> fiber,
           const std::shared_ptr<const LockingStay>& stay, const StoredEvent& event);

  // After events were lost, any of them may have ended.
  void forget();
  [[nodiscard]] std::uint64_t forgotten() const { return forgotten_; }

  // Call it after the fibers have listed the stays that have open scopes.
  void list(CarriedList& into) const;

 private:
  using Key = std::tuple<NameId, std::uint64_t, std::uint64_t>;  // the name, and the halves of the id
  using Holder = std::pair<bool, std::uint64_t>;                 // a fiber, or else a stream
  struct Opened {
    Holder holder;
    CarriedEvent carried;
    std::shared_ptr<const LockingStay> stay = {};
  };

  Key key_of(const StoredEvent& event);
  void release(const Key& key, Holder holder);

  NameTable& names_;
  LinkCategories categories_;
  std::multimap<Key, Opened> open_;
  std::map<Holder, Opened> waits_;
  std::uint64_t forgotten_ = 0;
};

}  // namespace tacho
