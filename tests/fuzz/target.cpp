#include "tests/fuzz/target.hpp"

#include <array>
#include <filesystem>
#include <stdexcept>

// libtraceevent leaks a few bytes of a format that it cannot parse.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming): LeakSanitizer's interface
extern "C" const char* __lsan_default_suppressions() { return "leak:libtraceevent.so"; }

namespace tacho::test {
namespace {

const std::array kTargets = {&kTraceTarget,   &kBufferTarget, &kCoreTarget,      &kSettingsTarget,
                             &kPerfTarget,    &kFtraceTarget, &kEtwTarget,       &kPcmTarget,
                             &kProfileTarget, &kUnwindTarget, &kHostFilesTarget, &kOptionsTarget};

struct Assign {
  const std::string& value;

  void operator()(bool* flag) const { *flag = true; }
  void operator()(std::size_t* number) const { *number = std::stoul(value); }
  void operator()(std::vector<std::string>* list) const { list->push_back(value); }
  void operator()(auto* text) const { *text = value; }
};

}  // namespace

const FuzzTarget& fuzz_target(std::string_view name) {
  for (const FuzzTarget* target : kTargets) {
    if (target->name == name) return *target;
  }
  throw std::invalid_argument("there is no fuzz target named " + std::string(name));
}

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("it is not so that ") + rule);
}

std::vector<Piece> split(std::string_view input, std::string_view mark) {
  std::vector<Piece> pieces;
  for (std::size_t from = 0, to = 0; to < input.size() || pieces.empty(); from = to + mark.size()) {
    to = std::min(input.find(mark, from), input.size());
    pieces.emplace_back(input.begin() + from, input.begin() + to);
  }
  return pieces;
}

const TempDir& fresh_folder() {
  static const TempDir folder;
  for (const std::string& name : folder.names()) std::filesystem::remove(folder / name);
  return folder;
}

int run_command(const CommandEntry& entry, const Arguments& arguments) {
  const std::unique_ptr<Command> command = entry.make();
  std::size_t known = 0;
  for (const Option& option : command->options()) {
    for (const auto& [name, value] : arguments) {
      if (option.names.substr(option.names.rfind(',') + 1) != name) continue;
      std::visit(Assign{value}, option.target);
      ++known;
    }
  }
  require(known == arguments.size(), "the command has these options");
  try {
    return command->run();
  } catch (const std::runtime_error&) {
    return kExitUnusable;
  }
}

Remains record_subject(const std::string& ending, const std::string& mode) {
  const TempDir folder;
  run({TACHO_FUZZ_SUBJECT, ending}, {"TACHO_TRACE=" + folder / "seed.tacho", "TACHO_BUFFER_DIR=" + folder.path(),
                                     "TACHO_BUFFER=128K", "TACHO_MODE=" + mode, "TACHO_COLLECT=count:cpu-time"});
  const Strings buffers = folder.names(".buffer");
  return {read_file(folder / "seed.tacho"), buffers.empty() ? "" : read_file(folder / buffers.front())};
}

}  // namespace tacho::test
