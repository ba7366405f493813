#include <optional>
#include <vector>

#include "collectors/etw/flags.hpp"
#include "collectors/etw/installed_providers.hpp"
#include "collectors/etw/probe.hpp"
#include "collectors/etw/profile_sources.hpp"
#include "collectors/etw/reasons.hpp"
#include "platform/process.hpp"
#include "platform/windows.hpp"
#include "tools/config/machine.hpp"

namespace tacho {

struct Machine::Knowledge {
  // Probing starts and stops an ETW session, so it is put off until the answer is needed.
  const etw::Allowed& allowed() {
    if (!probed) probed = etw::probe(etw::native_api());
    return *probed;
  }

  bool is_installed(std::string_view name) {
    if (!providers) providers.emplace(etw::native_api());
    for (std::size_t index = 0; const auto provider = providers->at(index); ++index) {
      if (equal_ignoring_case(provider->name, name)) return true;
    }
    return false;
  }

  std::optional<etw::Allowed> probed;
  std::optional<etw::InstalledProviders> providers;
};

Machine::Machine() : knowledge_(std::make_unique<Knowledge>()) {}
Machine::~Machine() = default;

std::string Machine::why_no_tracepoint(std::string_view /*patterns*/) { return "tracepoints are a part of Linux"; }

std::string Machine::why_no_flag(std::string_view flag) {
  const etw::WindowsFlag& source = etw::kWindowsFlags[etw::index_of_flag(flag)];
  if (!source.has_source()) return std::string(source.meaning);
  const etw::Allowed& allowed = knowledge_->allowed();
  return (allowed.kernel.empty() && flag == "PROFILE" ? allowed.samples : allowed.kernel).c_str();
}

std::string Machine::why_no_stacks(std::string_view flag) {
  const std::string refusal = why_no_flag(flag);
  const bool has_stacks = etw::kWindowsFlags[etw::index_of_flag(flag)].stacks.event_class != etw::Class::none;
  return !refusal.empty() || has_stacks ? refusal : std::string(etw::kNoStacks);
}

// A provider that is given by its GUID or by a name to hash need not be installed: the program may register it.
std::string Machine::why_no_provider(std::string_view name) {
  if (const Message& refusal = knowledge_->allowed().providers; !refusal.empty()) return refusal.c_str();
  const bool needs_no_list = name.starts_with('*') || name.starts_with('{') || etw::Guid::parse(name);
  return needs_no_list || knowledge_->is_installed(name) ? "" : "no provider of that name is installed";
}

std::string Machine::why_no_samples(const CounterRequest& request) {
  std::string refusal = why_no_flag("PROFILE");
  if (!refusal.empty() || request.is_time()) return refusal;
  if (const auto rival = etw::session_with_counters(etw::native_api()))
    return etw::explain_counters_in_use(*rival).c_str();
  std::vector<std::uint8_t> room(etw::ProfileSource::kRoomForList);
  if (etw::ProfileSource::find(etw::native_api().profile_sources(room), request)) return "";
  return std::string(etw::kNoSuchSource);
}

// Parses a text such as "Intel64 Family 6 Model 85 Stepping 7, GenuineIntel".
CpuModel Machine::cpu() {
  const char* identifier = environment_variable("PROCESSOR_IDENTIFIER");
  CpuModel cpu;
  std::string_view previous;
  for (std::string_view words = identifier != nullptr ? identifier : ""; !words.empty();) {
    const std::string_view word = take_until(words, " ");
    if (previous == "Family") parse_number(word, cpu.family);
    if (previous == "Model") parse_number(word, cpu.model);
    cpu.vendor = CpuModel::from_cpuid(word, 0).vendor;
    previous = word;
  }
  return cpu;
}

std::uint64_t Machine::memory_bytes() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

}  // namespace tacho
