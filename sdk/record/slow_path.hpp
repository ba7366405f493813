// What a recording thread does when its lane cannot take a record: start the recording, register a site, take a new
// time base or block, help the writer, or count the event as lost.
//
// The thread may be in a signal handler, so the slow path stays off the heap. Signals are blocked throughout, so it may
// take locks.
#pragma once

#include <tacho/tacho.h>

#include <optional>

#include "sdk/process/forks.hpp"
#include "sdk/record/usage_record.hpp"
#include "sdk/session/thread_state.hpp"

namespace tacho {

// Set in a site's key, beside its epoch, if its scopes are counted or a trigger watches its spans.
constexpr std::uint64_t kNoFastPath = 1ULL << 63;

class SlowPath : EntryGuard {
 public:
  enum class Start { if_due, never };

  // Joins the thread to the present recording, if there is one.
  explicit SlowPath(Start start);
  SlowPath(const SlowPath&) = delete;
  SlowPath& operator=(const SlowPath&) = delete;
  ~SlowPath();

  // The other members may be called only if this is true.
  explicit operator bool() const { return visit_ && *visit_; }

  [[nodiscard]] ThreadState& thread() const { return *thread_; }

  // Whether the site records now. The answer is cached in the site until the epoch changes.
  bool admit(tacho_detail_site& site) const;
  // Gives the site its key. False if there is no room for it.
  bool register_site(tacho_detail_site& site, const tacho_detail_event& event) const;

  // Opens the thread's counters if need be, and makes room for another counted scope.
  void prepare_counting() const;

  // Opens the lane, with room for a record of this size. Returns false if the event is lost.
  bool make_room(std::size_t words, Effect effect);

  // Writes an event whose fields are all numbers, at this instant. Each block keeps room for one leave of a fiber.
  static constexpr std::size_t kMaxOwnFields = CounterPlan::kMostFields;
  enum class Room { ordinary, kept };
  bool write_own(SiteId site, std::span<const Word> fields, Room room);

  // Call this after a large event, so that a thread which then goes idle does not keep a block of that size.
  void leave_oversized_block();

  // Ends the innermost scope at the raw time `now`, for which there is always room.
  void end_scope(std::uint64_t now);
  // Closes the innermost scope, whose end the program has skipped. There is always room for that too.
  void skip_end();

 private:
  bool register_in_function(tacho_detail_site& site, const tacho_detail_event& event, std::string_view function) const;
  bool open_lane_for_end();
  [[nodiscard]] TimeReading read_time() const;
  bool take_block(std::size_t words, Pool::Need need);
  bool await_block(std::size_t words);
  void note_pool_is_full(std::uint32_t progress) const;
  void open_lane() const;
  void rebase(const TimeReading& reading) const;
  void record_own_scope(SiteId site, Ticks since, const UsageRecord& before, std::size_t words_to_keep) const;
  [[nodiscard]] UsageRecord read_usage() const { return {thread_->meter, *session_}; }
  [[nodiscard]] bool has_room_for(std::size_t words) const;
  [[nodiscard]] RecordText given_name() const;

  CountedScopes* uncounted_ = nullptr;  // set if this work must be subtracted from open scopes' counts
  ThreadState* thread_ = nullptr;
  Session* session_ = nullptr;
  std::optional<Session::Visit> visit_;
};

// A text that the program gave, truncated to kMaxText.
std::string_view text_or_empty(const char* text, std::size_t size = TACHO_UNTIL_NUL);
inline std::string_view text_or_empty(tacho_text text) { return text_or_empty(text.data, text.size); }

// count_lost() counts an event as lost. Both hide the scope that the event opens, if any, and need no SlowPath.
void count_lost(ThreadState& thread, Effect effect, tacho_detail_scope* owner = nullptr);
void hide(ThreadState& thread, Effect effect, tacho_detail_scope* owner);

}  // namespace tacho
