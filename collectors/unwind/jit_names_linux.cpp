#include <unistd.h>

#include <algorithm>

#include "collectors/common/proc_text.hpp"
#include "collectors/unwind/jit_names.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

// JIT names may use half of the findings' room. The rest is for modules and sources.
constexpr std::size_t kMostBytes = Findings::kCapacity / 2;
constexpr std::size_t kLongestName = 256;

// After reading the map, the next lookup waits this many times as long as that took.
constexpr Nanos kJitPauseFactor = 200;

// Anyone can make a file in /tmp, so it must be the user's own, and a regular one. open() does not wait for a FIFO.
File open_map() {
  File map =
      File::open(FixedText<32>::of("/tmp/perf-", getpid(), ".map").c_str(), File::Access::read, File::Links::refuse);
  const std::optional<FileStatus> status = map ? map.status() : std::nullopt;
  if (!status || status->kind != FileStatus::Kind::regular || status->owner != effective_user()) return {};
  return map;
}

}  // namespace

std::span<JitNames::Function> JitNames::named_in(Function range) {
  const std::span named = std::span(named_).first(named_count_);
  return {std::ranges::upper_bound(named, range.begin, {}, &Function::end),
          std::ranges::lower_bound(named, range.end, {}, &Function::begin)};
}

void JitNames::want(std::uint64_t address) {
  if (full_ || !named_in({address, address + 1}).empty() || std::ranges::binary_search(wanted(), address)) return;
  // Addresses that the map never names must not keep new ones out.
  if (wanted_count_ == wanted_.size() && !wants_more_) wanted_count_ = 0;
  if (wanted_count_ == wanted_.size()) return;
  wanted_[wanted_count_++] = address;
  std::rotate(std::upper_bound(wanted().begin(), wanted().end() - 1, address), wanted().end() - 1, wanted().end());
  wants_more_ = true;
}

// A line is "START SIZE NAME", with the numbers in hex. A later line replaces an earlier one for the same address.
void JitNames::read_line(std::string_view line, bool is_new) {
  Function function{};
  if (!take_hex(line, function.begin) || !take_hex(line, function.end)) return;
  function.end += function.begin;
  const std::string_view name = trim(line).substr(0, kLongestName);
  if (function.end <= function.begin || name.empty() || full_) return;

  const std::span<Function> replaced = named_in(function);
  const auto first_wanted = std::ranges::lower_bound(wanted(), function.begin);
  const bool is_wanted = first_wanted != wanted().end() && *first_wanted < function.end;
  if (!is_wanted && (!is_new || replaced.empty())) return;

  constexpr std::size_t kNumbersBytes = 48;
  bytes_written_ += name.size() + kNumbersBytes;
  full_ = bytes_written_ > kMostBytes;
  if (full_) return findings_.add("note", "Some JIT functions have no names, for want of room.");
  // New code that replaces other code is dated at the last lookup, so that earlier samples keep their names.
  findings_.add("jit", name, function.begin, function.end, is_new && !replaced.empty() ? last_lookup_ : 0);

  static_assert(kMostBytes / kNumbersBytes < std::tuple_size_v<decltype(named_)>);
  Function* const after = replaced.data() + replaced.size();
  std::memmove(replaced.data() + 1, after,
               static_cast<std::size_t>(named_.data() + named_count_ - after) * sizeof function);
  *replaced.data() = function;
  named_count_ = named_count_ + 1 - replaced.size();
}

void JitNames::read_map(const File& map, std::uint64_t from) {
  const std::uint64_t size = map.status().value_or(FileStatus()).size;
  for (bool in_long_line = false; from < size;) {
    std::string_view text = as_text(Bytes(buffer_).first(map.read_at(from, buffer_)));
    const std::size_t last_end = text.rfind('\n');
    // A last line without a newline is still being written. Of a line that overflows the buffer, only the start counts.
    if (last_end == std::string_view::npos && text.size() < buffer_.size()) break;
    if (last_end != std::string_view::npos) text = text.substr(0, last_end + 1);
    while (!text.empty()) {
      const std::size_t before = text.size();
      const std::string_view line = take_until(text, "\n");
      if (!std::exchange(in_long_line, last_end == std::string_view::npos)) read_line(line, from >= read_to_);
      from += before - text.size();
    }
  }
  read_to_ = from;
}

void JitNames::look_up(bool force) {
  if (full_ || wanted_count_ + named_count_ == 0) return;
  const Nanos now = monotonic_now();
  if (now < next_lookup_ && !force) return;
  const Nanos started = thread_cpu_time();
  if (const File map = open_map()) read_map(map, wants_more_ ? 0 : read_to_);
  wants_more_ = false;
  const auto is_named = [this](std::uint64_t address) { return !named_in({address, address + 1}).empty(); };
  wanted_count_ =
      static_cast<std::size_t>(std::remove_if(wanted().begin(), wanted().end(), is_named) - wanted().begin());
  last_lookup_ = now;
  next_lookup_ = now + kJitPauseFactor * (thread_cpu_time() - started);
}

}  // namespace tacho
