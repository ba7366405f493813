// What the scheduler's events before a cut say of its first moment.
#pragma once

#include <map>
#include <optional>

#include "analysis/edit/recording_writer.hpp"

namespace tacho {

class CarriedScheduling {
 public:
  // For each event of a collector that is before the cut.
  void add(const StoredEvent& event);

  // The thread had run by this time, so any stall from before it is over.
  void note_progress(std::uint32_t tid, Nanos time);

  // Whether the kernel has ended the thread that had this tid at that time.
  [[nodiscard]] bool exited_since(std::uint32_t tid, Nanos time) const;

  // Says again, at `from`, how long switches are known and each live thread's name, state and stall.
  void write(RecordingWriter& writer, const StoredTrace& source, Nanos from, Nanos to) const;

 private:
  // The latest event of each type.
  using Latest = std::map<EventType, HeldEvent>;

  static Nanos time_of(const Latest& latest, EventType type);
  [[nodiscard]] std::vector<const HeldEvent*> in_force(std::uint32_t tid, const Latest& latest,
                                                       bool switches_known) const;

  std::map<std::uint32_t, Latest> threads_;
  std::map<std::uint32_t, Nanos> exits_;
  std::map<std::uint32_t, Nanos> progress_;
  std::optional<HeldEvent> claim_;
  Nanos known_from_ = 0;  // switches are known from then, without a break, to the claim's end
  Nanos known_until_ = -1;
};

}  // namespace tacho
