// A parser, as a function of any bytes. It may refuse them, but must not crash, hang or break a rule of its output.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/bytes.hpp"
#include "tests/support/process.hpp"
#include "tools/command.hpp"

namespace tacho::test {

struct FuzzTarget {
  std::string_view name;
  void (*run)(std::string_view input);
  // Good inputs. They are made on each run, so that they follow the formats.
  Strings (*seeds)();
};

extern const FuzzTarget kTraceTarget, kBufferTarget, kCoreTarget, kSettingsTarget, kPerfTarget, kFtraceTarget,
    kEtwTarget, kPcmTarget, kProfileTarget, kUnwindTarget, kHostFilesTarget, kOptionsTarget;

// Throws if there is none of that name.
const FuzzTarget& fuzz_target(std::string_view name);

// Throws what nothing catches, so that the process aborts.
void require(bool holds, const char* rule);

// Inputs are parted by marks and not by lengths, so that an insertion spoils only its own part.
constexpr std::string_view kRecordMark = "\xf7REC";
constexpr std::string_view kPartMark = "\xf7PRT";
// Each is a copy of just its size, so that ASan sees a read past its end.
using Piece = std::vector<char>;
std::vector<Piece> split(std::string_view input, std::string_view mark);
inline std::string_view text_of(const Piece& piece) { return {piece.data(), piece.size()}; }

template <class T>
std::string raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}
// Zeroes stand for what is missing.
template <class T>
T take(std::string_view& input) {
  T value{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

// The one folder that targets write to, emptied.
const TempDir& fresh_folder();

// Runs a command in this process. Options go by their last name, and a flag's value is ignored. Returns its exit
// status; an exception that is no message for the user is a finding.
using Arguments = std::vector<std::pair<std::string_view, std::string>>;
int run_command(const CommandEntry& entry, const Arguments& arguments);

// What a real recording leaves when it is killed, or aborts.
struct Remains {
  std::string trace;
  std::string buffer;  // empty after an abort
};
Remains record_subject(const std::string& ending, const std::string& mode);

}  // namespace tacho::test
