// What the events before a cut have left in force: each thread's name and open scopes, and through the other Carried
// classes all the rest.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/edit/carried_fiber.hpp"
#include "analysis/edit/carried_links.hpp"
#include "analysis/edit/carried_scheduling.hpp"
#include "analysis/edit/ordered_walk.hpp"

namespace tacho {

class CarriedThreads final : public StreamVisitor {
 public:
  explicit CarriedThreads(StoredTrace& source) : source_(source), links_(source.names()) {}

  // How many open spans, flows and locks are not carried, because their ends may be among events that are missing.
  [[nodiscard]] std::uint64_t links_left_out() const { return links_.forgotten(); }

  void resume(const Segment& segment, bool at_start) override;
  void thread_event(const StoredEvent& event) override;
  void reached_end() override { current_->reached_cut = true; }
  void collector_event(const StoredEvent& event) override { scheduling_.add(event); }

  // Writes the threads' events that are in force, at their own times, and then each live thread's state at `from`.
  void write(RecordingWriter& writer, Nanos from, Nanos to);

  // The index in a stream below which all is accounted for, even if it is in the range: the ends that park a fiber's
  // scopes go with their leave.
  [[nodiscard]] std::uint64_t first_index(std::uint64_t stream) const;

 private:
  struct Running {
    std::uint64_t id;
    std::size_t base;  // the depth at which its scopes start
    CarriedFiber fiber;
    std::shared_ptr<LockingStay> locking = {};
  };
  struct Thread {
    std::shared_ptr<CarriedStream> stream;
    Nanos last_time = 0;
    Nanos last_event = 0;  // `last_time` may be that of a segment without events
    bool reached_cut = false;
    std::size_t depth = 0;
    std::vector<CarriedScope> scopes;  // those past `depth` are only kept for their memory
    std::uint64_t parking_ends = 0;    // that are still to come
    std::optional<Running> running;
  };

  CarriedScope& push_scope();
  void restore_scopes(const Segment& segment);
  void follow(const StoredEvent& event);
  void follow_link(const StoredEvent& event);
  void follow_fiber(const StoredEvent& event);
  void forget();
  [[nodiscard]] CarriedEvent carried(const StoredEvent& event) const;
  [[nodiscard]] bool is_alive(const Thread& thread) const;
  void write_carried(RecordingWriter& writer, const CarriedList::OfStream& list) const;
  void write_state(RecordingWriter& writer, const Thread& thread, Nanos time) const;

  const StoredTrace& source_;
  std::map<std::uint64_t, Thread> threads_;  // by stream
  Thread* current_ = nullptr;
  std::unordered_map<std::uint64_t, CarriedFiber> parked_;
  CarriedLinks links_;
  CarriedScheduling scheduling_;
};

}  // namespace tacho
