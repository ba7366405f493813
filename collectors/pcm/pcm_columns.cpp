#include "collectors/pcm/pcm_columns.hpp"

#include <algorithm>
#include <span>

namespace tacho {
namespace {

// The strings are arrays and not pointers, so that loading the library needs no relocations for them.
struct ColumnFormat {
  char pattern[16];
  char unit[8] = "";
  bool is_delta = false;
  int exponent = 0;
};

// The first that fits a column's name counts; the rest are ratios.
constexpr ColumnFormat kSystemFormats[] = {
    {"*(Joules)", "J", true},
    {"*(ns)", "ns"},
    {"*(Ghz)", "GHz"},
    {"*%*", "%"},
    {"CFREQ", "GHz"},
    {"LOCAL", "%"},
    {"L*MISS", "", true, 6},
    {"INST", "", true, 6},
    {"ACYC", "", true, 6},
    {"TIME(ticks)", "", true, 6},
    {"*READ", "GB", true},
    {"*WRITE", "GB", true},
    {"PMM_*", "GB", true},
    {"IO", "GB", true},
    {"IA", "GB", true},
    {"GT", "GB", true},
    {"LMB", "MB", true},
    {"RMB", "MB", true},
    {"L3OCC", "KB"},
    {"TEMP", "K"},
    {"*PItoMC"},
    {"Total*PI*", "MB", true},
    {"QPI*", "MB", true},
    {"UPI*", "MB", true},
};

// A column that fits no other pattern is a bandwidth.
constexpr ColumnFormat kMemoryFormats[] = {
    {"*(T/s)", "/s"}, {"*(M/s)", "/s", false, 6}, {"*hit rate"}, {"*/DRAM_Bw"}, {"*", "MB/s"},
};

struct RegisterSource {
  char pmu[12];
  char type[8];  // the term that is 1 for a register that counts, and 0 for one that holds a state
};

constexpr RegisterSource kRegisterSources[] = {
    {"thread_msr", "config1"}, {"package_msr", "config1"}, {"pcicfg", "config2"},
    {"mmio", "config2"},       {"pmt", "config2"},         {"tpmi", "config2"},
};

const RegisterSource* register_of(std::string_view event) {
  const std::string_view pmu = take_until(event, "/");
  const RegisterSource* found =
      std::ranges::find_if(kRegisterSources, [&](const RegisterSource& one) { return pmu == one.pmu; });
  return found == std::end(kRegisterSources) ? nullptr : found;
}

std::string_view term_of(std::string_view event, std::string_view key) {
  take_until(event, "/");
  while (!event.empty()) {
    if (std::string_view term = take_until(event, ",/"); take_until(term, "=") == key) return term;
  }
  return {};
}

// pcm-raw names a register that has no name after its address and type.
bool is_raw_count(std::string_view name, std::string_view events) {
  while (!events.empty()) {
    const std::string_view event = take_until(events, " ");
    if (const RegisterSource* read = register_of(event); read != nullptr && term_of(event, "name") == name) {
      return term_of(event, read->type).ends_with('1');
    }
  }
  return !matches("*/*static*", name) && !matches("*:static*", name);
}

}  // namespace

PcmColumn describe_pcm_column(PcmTool tool, std::string_view raw_events, std::string_view upper,
                              std::string_view lower) {
  if (tool == PcmTool::raw) return {.place = upper, .name = lower, .is_delta = is_raw_count(lower, raw_events)};

  // For a socket's energy, latency and frequency, PCM swaps the upper and lower headings.
  PcmColumn column = lower.starts_with("SKT") ? PcmColumn{lower, upper} : PcmColumn{upper, lower};
  // Old versions do not name the system again after its C-states.
  if (matches("System*C-States", column.place) && !column.name.ends_with("res%")) column.place = "System";
  const auto meanings = tool == PcmTool::system ? std::span<const ColumnFormat>(kSystemFormats) : kMemoryFormats;
  const auto meaning =
      std::ranges::find_if(meanings, [&](const ColumnFormat& one) { return matches(one.pattern, column.name); });
  if (column.place.ends_with("(percent)")) {
    column.unit = "%";
  } else if (meaning != meanings.end()) {
    column = {column.place, column.name, meaning->unit, meaning->is_delta, meaning->exponent};
  }
  if (!column.unit.empty()) column.name = trim(column.name.substr(0, column.name.rfind('(')));
  return column;
}

bool has_pcm_event(std::string_view raw_events, PcmEventKind kind) {
  while (!raw_events.empty()) {
    const std::string_view event = take_until(raw_events, " ");
    // In Intel's event lists, only uncore events start with UNC_.
    const bool is_core = event.find('/') == std::string_view::npos
                             ? !matches("UNC_*", event)
                             : matches("core/*", event) || matches("atom/*", event);
    const PcmEventKind counting = is_core ? PcmEventKind::core : PcmEventKind::uncore;
    if ((register_of(event) != nullptr ? PcmEventKind::reading : counting) == kind) return true;
  }
  return false;
}

}  // namespace tacho
