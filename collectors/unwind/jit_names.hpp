// Names the code that a JIT compiler lists in /tmp/perf-PID.map, as `jit` records. Only functions that are in some
// stack get one. The names are then in the trace, wherever it goes and whatever becomes of the map. It must live in a
// Mapped.
#pragma once

#include <array>

#include "collectors/common/findings.hpp"
#include "formats/time.hpp"

namespace tacho {

class JitNames {
 public:
  explicit JitNames(Findings& findings) : findings_(findings) {}

  // Queues an address from a stack that is in no module, for the next look_up().
  void want(std::uint64_t address);
  // Looks up the wanted addresses. Without `force`, it limits its own cost, however often it is called.
  void look_up(bool force);

 private:
  struct Function {
    std::uint64_t begin, end;
  };

  void read_map(const File& map, std::uint64_t from);
  void read_line(std::string_view line, bool is_new);
  // The named functions that overlap the range.
  [[nodiscard]] std::span<Function> named_in(Function range);
  [[nodiscard]] std::span<std::uint64_t> wanted() { return std::span(wanted_).first(wanted_count_); }

  Findings& findings_;
  Nanos last_lookup_ = 0;
  Nanos next_lookup_ = 0;
  std::uint64_t read_to_ = 0;  // the end of the map's last whole line so far
  bool wants_more_ = false;    // addresses have been added since the whole map was last read
  bool full_ = false;
  std::size_t bytes_written_ = 0;
  std::size_t wanted_count_ = 0;
  std::size_t named_count_ = 0;
  std::array<std::uint64_t, 4096> wanted_;  // in ascending order
  std::array<Function, 4096> named_;        // the same, and without overlaps
  std::array<std::uint8_t, 16 << 10> buffer_;
};

}  // namespace tacho
