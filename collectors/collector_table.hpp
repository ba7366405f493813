// The list of this system's collectors.
#pragma once

#include "collectors/common/collector.hpp"

namespace tacho {

// The order in which collectors are called. Those with the same value keep the table's order.
enum class CollectorTurn : std::uint8_t { first, usual, last };

struct CollectorType {
  Collector* (*start)(CollectorContext&);  // returns null if there is nothing to collect
  void (*destroy)(Collector*) = nullptr;
  CollectorTurn turn = CollectorTurn::usual;

  template <class T, Mapped<T> (*kStart)(CollectorContext&) = T::start>
  static constexpr CollectorType of(CollectorTurn turn = CollectorTurn::usual) {
    return {[](CollectorContext& context) -> Collector* { return kStart(context).release(); },
            [](Collector* collector) { Mapped<T>::adopt(static_cast<T*>(collector)); }, turn};
  }
};

constexpr std::size_t kMaxCollectors = 16;

// Lists the collectors in the order in which they start.
std::span<const CollectorType> collector_table();

// Frees what the collectors of dead processes have left in the kernel.
void remove_dead_collectors();

}  // namespace tacho
