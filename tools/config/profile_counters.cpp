// Hardware counters become count: and sample: items.
#include <fmt/format.h>

#include <algorithm>

#include "collectors/counters/counter_plan.hpp"
#include "tools/config/profile_draft.hpp"
#include "tools/config/wpr_schema.hpp"

namespace tacho {
namespace {

constexpr std::uint64_t kNanosInTimerUnit = 100;

// A <ProfileSource>.
struct Definition {
  const WprPart* source = nullptr;  // null if none is for this CPU
  bool names_model = false;
  std::string others;  // the CPUs that it is defined for instead
};

bool is_for(const WprPart& sources, const CpuModel& cpu) {
  const std::string_view vendor = cpu.vendor == CpuModel::Vendor::amd ? "AMD" : "INTEL";
  const std::string_view architecture = sources.attribute("Architecture");
  return (architecture.empty() ||
          equal_ignoring_case(architecture, cpu.vendor == CpuModel::Vendor::other ? "ARM64" : vendor)) &&
         wpr_number(sources.attribute("Family")).value_or(cpu.family) == cpu.family &&
         wpr_number(sources.attribute("Model")).value_or(cpu.model) == cpu.model;
}

std::string describe_cpus(const WprPart& sources) {
  std::string text(sources.attribute("Architecture"));
  for (const char* key : {"Family", "Model"}) {
    if (!sources.attribute(key).empty()) text += fmt::format(" {} {}", key, sources.attribute(key));
  }
  return text;
}

// A definition for this exact CPU model is preferred. Among equals, the last one wins.
Definition find_definition(const WprPart& counters, std::string_view name) {
  const CpuModel cpu = Machine::cpu();
  Definition found;
  for (const WprPart& config : counters.parts) {
    for (const WprPart& sources : config.parts) {
      const bool names_model = !sources.attribute("Model").empty();
      for (const WprPart& source : sources.parts) {
        if (source.kind != "ProfileSource" || !equal_ignoring_case(source.attribute("Name"), name)) continue;
        if (!is_for(sources, cpu)) {
          found.others.append(found.others.empty() ? "" : " and ").append(describe_cpus(sources));
        } else if (names_model || !found.names_model) {
          found.source = &source;
          found.names_model = names_model;
        }
      }
    }
  }
  return found;
}

// The event as perf spells it. Empty if the definition sets bits whose meaning Tacho does not know.
std::string raw_event(const WprPart& source) {
  std::string terms = fmt::format("event={:#x}", wpr_number(source.attribute("Event")).value_or(0));
  if (const std::uint64_t unit = wpr_number(source.attribute("Unit")).value_or(0); unit != 0) {
    terms += fmt::format(",umask={:#x}", unit);
  }
  // Each number has two digits. Up to 9, it does not matter whether they are decimal or hex.
  const std::string_view bits = source.attribute("ExtendedBits");
  if (!bits.empty() && bits.size() != 8) return "";
  for (std::size_t at = 0; const char* term : {"cmask", "inv", "any", "edge"}) {
    unsigned value = 0;
    if (!bits.empty() && (!parse_number(bits.substr(at, 2), value) || value > 9)) return "";
    if (value != 0) terms += fmt::format(",{}={}", term, value);
    at += 2;
  }
  return fmt::format("cpu/{},name={}/", terms, source.attribute("Name"));
}

std::string why_no_count(const CounterSelection& alone) {
  return std::make_unique<CounterPlan>(alone)->refusals[0].c_str();
}

void translate_counter(const WprPart& counter, const WprPart& counters, ProfileDraft& draft) {
  const bool sampled = counter.kind == "SampledCounter";
  const bool strict = is_strict(counters) || is_strict(counter);
  std::vector<Profile::Counter>& list = sampled ? draft.profile.sampled : draft.profile.counted;
  std::erase_if(list, [&](const Profile::Counter& earlier) { return earlier.name == counter.key; });
  Profile::Counter& result = list.emplace_back(Profile::Counter{counter.key, {}, ""});

  const Definition definition = find_definition(counters, counter.key);
  if (sampled && definition.source != nullptr) result.interval = wpr_number(definition.source->attribute("Interval"));
  if (const auto given = wpr_number(counter.attribute("Interval")); sampled && given) result.interval = given;

  // A code that is given for all of a vendor's CPUs is wrong on some, so Tacho's own table comes first.
  const NamedCounter* known = definition.names_model ? nullptr : find_counter(counter.key);
  if (known == nullptr && definition.source == nullptr) {
    return draft.refuse(counter, counter.key,
                        definition.others.empty()
                            ? "it is no counter that Tacho knows or that the profile defines"
                            : fmt::format("the profile defines it only for {}", definition.others),
                        strict);
  }
  std::string text = known != nullptr ? std::string(known->name) : raw_event(*definition.source);
  const std::optional<CounterRequest> request = CounterRequest::parse(text);
  if (!request || (known == nullptr && request->name.view() != definition.source->attribute("Name"))) {
    return draft.refuse(counter, counter.key, "its name or its ExtendedBits cannot be put in perf's spelling", strict);
  }
  if (result.interval) text += fmt::format("@{}", *result.interval * (request->is_time() ? kNanosInTimerUnit : 1));
  const auto choose = [&](CounterSelection& in) {
    return sampled ? in.choose_sample(text, true) : in.choose_count(text, true);
  };
  CounterSelection alone;
  if (!choose(alone) || !choose(sampled ? draft.selection.sampled : draft.selection.counted)) {
    return draft.refuse(counter, counter.key, fmt::format("it is past the limit of {} counters", kMostCounters),
                        strict);
  }
  result.item = (sampled ? "sample:" : "count:") + text;
  draft.add_item(result.item);
  draft.refuse(counter, counter.key, sampled ? draft.machine.why_no_samples(alone.all()[0]) : why_no_count(alone),
               strict, true);
}

}  // namespace

void translate_hardware_counter(const WprPart& counters, ProfileDraft& draft) {
  for (const WprPart& part : counters.parts) {
    if (part.kind == "Counter" || part.kind == "SampledCounter") {
      translate_counter(part, counters, draft);
    } else if (part.kind == "MicroArchitecturalConfig") {
      draft.check_defined(part);
    } else if (part.kind != "Event") {  // Tacho reads counters at scopes, not at the kernel's events
      draft.ignore(part, counters);
    }
  }
}

}  // namespace tacho
