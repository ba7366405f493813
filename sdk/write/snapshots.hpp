// Saves what a live buffer holds as a trace of its own, on request or for a trigger.
#pragma once

#include <array>
#include <cstdint>

#include "sdk/session/session.hpp"
#include "sdk/write/output.hpp"

namespace tacho {

// Call it inside a visit or on the writer's thread. It blocks signals itself. On failure, `error` says why.
bool save_snapshot(Session& session, const Path& path, std::string_view reason, Message& error);

// Saves the snapshots that triggers ask for, and bounds the disk space that they take. Only the writer uses it.
class TriggerSnapshots {
 public:
  // Without TACHO_TRIGGER_LIMIT, a recording keeps no more than this. TACHO_MAX_SIZE, if it is set, replaces the size.
  static constexpr std::size_t kMaxFiles = 100;
  static constexpr std::uint64_t kMaxBytes = 512 << 20;

  TriggerSnapshots(Session& session, const TraceSink& output) : session_(session), output_(output) {}

  // Saves the snapshot that the session's schedule has waiting.
  void save();

  // Why the last save that failed did so; empty if none has.
  [[nodiscard]] const Message& error() const { return error_; }

 private:
  struct Saved {
    std::uint32_t number;  // in its name
    FileStatus status;
  };

  // False if the file is gone, or another has its name.
  static bool remove(const Path& trace, const Saved& saved);
  void make_room(const Path& trace, const Settings& settings, std::uint64_t bytes);

  Session& session_;
  const TraceSink& output_;
  std::array<Saved, kMaxFiles> saved_{};  // the oldest first
  std::size_t count_ = 0;
  bool has_last_ = false;  // the last save succeeded, and is the last of `saved_`
  Message error_;
};

}  // namespace tacho
