// tacho doctor: what already works for a traced program on this machine, and what more permission would add.
#include "tools/commands/doctor.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/clock.hpp"
#include "platform/quantity.hpp"
#include "tools/command.hpp"
#include "tools/output/answer.hpp"
#include "tools/system/buffers.hpp"
#include "tools/system/host.hpp"

namespace tacho {
namespace {

constexpr std::uint64_t kDefaultBuffer = 32 << 20;

Finding check_clock() {
  const std::string_view distrust = counter_distrust();
  if (distrust.empty()) return {true, fmt::format("the CPU's counter ({})", kCounterName)};
  return {false,
          fmt::format("the OS's clock is used, which is right but costs more: {}", distrust),
          {{"If you know the counter to be steady and in step on all CPUs", command_to_set("TACHO_CLOCK", "tsc")}}};
}

Finding check_buffer_folder() {
  const std::string folder = buffer_folder();
  const std::uint64_t needed =
      parse_size(variable("TACHO_BUFFER")).value_or(kDefaultBuffer) + (kMapsLazily ? 0 : BufferLayout::kSitesBytes);
  constexpr std::string_view kEffect = "a killed process may lose its last events";
  if (!may_create_in(folder)) {
    return {false,
            fmt::format("{}: {}, so {}", folder, std::strerror(errno), kEffect),
            {remedies_for_buffer_folder(needed).back()}};
  }
  const std::uint64_t room = std::filesystem::space(folder).available;
  const std::string detail =
      fmt::format("{} has {} free, and a process takes up to {}", folder, show_size(room), show_size(needed));
  if (room >= needed) return {true, detail};
  return {false, fmt::format("{}, so {}", detail, kEffect), remedies_for_buffer_folder(needed)};
}

Finding check_dead_buffers() {
  const std::string folder = buffer_folder();
  std::uint64_t dead = 0;
  Directory entries(folder.c_str());
  while (const char* name = entries.next()) {
    if (!BufferFile::is_name(name, effective_user())) continue;
    Message error;
    const auto file = BufferFile::open(Path::of(folder, '/', name).c_str(), effective_user(), error);
    if (file && !file->owner_alive()) ++dead;
  }
  if (dead == 0) return {true, "none"};
  return {false,
          show_count(dead, "buffer") + " left by dead processes",
          {{"To finish their traces and free them", "tacho recover"}}};
}

std::vector<Diagnostic> all_diagnostics() {
  std::vector<Diagnostic> checks = kernel_diagnostics();
  checks.insert(checks.end(),
                {{"clock", check_clock}, {"buffer folder", check_buffer_folder}, {"dead buffers", check_dead_buffers}});
  return checks;
}

void print_finding(Output& out, const Diagnostic& check) {
  const Finding finding = check.run();
  const bool extra = check.kind == Diagnostic::Kind::extra;
  out.print("{:<4}{}: {}\n", finding.ok ? "ok" : extra ? "off" : "NO", check.name, printable(finding.detail));
  if (*check.gives != '\0') out.print("      {} {}.\n", finding.ok ? "Gives" : "Would add", check.gives);
  for (const Remedy& remedy : finding.remedies) {
    out.print("      {}:\n", remedy.when);
    for (std::string_view lines = remedy.command; !lines.empty();) out.print("        {}\n", take_until(lines, "\n"));
  }
}

void write_finding(JsonWriter& json, const Diagnostic& check) {
  const Finding finding = check.run();
  json.member("name", check.name);
  json.member("ok", finding.ok);
  json.member("detail", finding.detail);
  json.member("extra", check.kind == Diagnostic::Kind::extra);
  json.member("gives", check.gives);
  json.array("remedies", [&] {
    for (const Remedy& remedy : finding.remedies) {
      json.object([&] {
        json.member("when", remedy.when);
        json.member("command", remedy.command);
      });
    }
  });
}

void print_findings(Output& out) {
  const auto print_part = [&](std::string_view heading, Diagnostic::Kind kind) {
    out.write(heading);
    for (const Diagnostic& check : all_diagnostics()) {
      if (check.kind == kind) print_finding(out, check);
    }
  };
  print_part("The basics, which need no permission\n", Diagnostic::Kind::basic);
  print_part("\nExtras, which need permission or hardware. The basics work without them.\n", Diagnostic::Kind::extra);
}

void write_findings(JsonWriter& json) {
  json.array("checks", [&] {
    for (const Diagnostic& check : all_diagnostics()) json.object([&] { write_finding(json, check); });
  });
}

class Doctor : public Command {
 public:
  std::vector<Option> options() override { return {json_option(json_), optional_output_option(output_)}; }

  int run() override {
    answer(Output(output_), json_, write_findings, print_findings);
    return kExitDone;
  }

 private:
  bool json_ = false;
  std::string output_ = "-";
};

}  // namespace

const CommandEntry kDoctorCommand = {"doctor", "Say what works here, and what more permission would add",
                                     "Run it as the program's user, and in its container. It changes nothing.\n\n"
                                     "Examples:\n  tacho doctor\n  sudo -u www-data tacho doctor --json",
                                     make_command<Doctor>};

}  // namespace tacho
