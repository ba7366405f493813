// Saves the snapshots that triggers ask for, and bounds the disk space that they take.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "platform/file.hpp"
#include "sdk/trigger_schedule.hpp"

namespace tacho {

struct Session;

// Only the writer saves. Any thread may read the counts.
class TriggerSnapshots {
 public:
  // Without TACHO_TRIGGER_LIMIT, a recording keeps no more than this. TACHO_MAX_SIZE, if it is set, replaces the size.
  static constexpr std::size_t kMostFiles = 100;
  static constexpr std::uint64_t kMostBytes = 512 << 20;

  struct Counts {
    std::uint64_t removed = 0;
    std::uint64_t failed = 0;

    bool operator==(const Counts&) const = default;
  };

  // On failure, `error` says why.
  void save(Session& session, const TriggerSchedule::Snapshot& snapshot, Message& error);

  [[nodiscard]] Counts counts() const { return {removed_, failed_}; }

 private:
  struct Saved {
    std::uint32_t number;  // in its name
    FileStatus status;
  };

  // False if the file is gone, or another has its name.
  static bool remove(const Path& trace, const Saved& saved);
  void make_room(const Path& trace, const Settings& settings, std::uint64_t bytes);

  std::array<Saved, kMostFiles> saved_{};  // the oldest first
  std::size_t count_ = 0;
  bool has_last_ = false;  // the last save succeeded, and is the last of `saved_`
  std::atomic<std::uint64_t> removed_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;
};

}  // namespace tacho
