#include "analysis/kernel/kernel_decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "analysis/kernel/etw_format.hpp"
#include "analysis/kernel/regex.hpp"
#include "analysis/kernel/tracepoint_format.hpp"
#include "analysis/kernel/tracepoint_text.hpp"
#include "formats/bytes.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

Argument whole_value(std::uint64_t bits, FieldType type = FieldType::unsigned_integer) {
  return {"value", type, bits, ""};
}

std::optional<Argument> value_in(std::string_view text) {
  if (std::uint64_t number = 0; parse_decimal_or_hex(text, number)) return whole_value(number);
  if (std::int64_t number = 0; parse_number(text, number))
    return whole_value(static_cast<std::uint64_t>(number), FieldType::signed_integer);
  double real = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), real).ec != std::errc{}) return std::nullopt;
  return whole_value(std::bit_cast<std::uint64_t>(real), FieldType::real);
}

}  // namespace

struct KernelDecoder::Rule {
  const DerivedCounter* counter;
  std::optional<Regex> regex;
  std::uint64_t events = 0;
  std::uint64_t values = 0;

  // `line` is the event's text, if there is a regex.
  [[nodiscard]] std::optional<Argument> apply(const KernelEvent& event, const std::string& line) const {
    if (!regex) {
      if (counter->field.empty()) return whole_value(1);
      const Argument* field = event.find(counter->field);
      if (field == nullptr || storage_of(field->type) != FieldStorage::integer) return std::nullopt;
      return whole_value(field->bits, field->type == FieldType::pointer ? FieldType::unsigned_integer : field->type);
    }
    // Some of gator's regular expressions expect a newline at the end of the line, and others do not.
    for (const std::string& text : {line, line + "\n"}) {
      if (const std::optional<std::string> group = regex->search(text))
        return regex->has_group() ? value_in(*group) : whole_value(1);
    }
    return std::nullopt;
  }
};

struct KernelDecoder::Kind {
  // Only one of `format` and `etw_format` is set.
  std::optional<TracepointFormat> format = {};
  std::optional<EtwFormat> etw_format = {};
  std::vector<Rule> rules = {};
  std::optional<TracepointText> text = {};  // if a rule has a regex
  bool enters = false;
  bool returns = false;
  std::string_view system_call = {};  // empty for the raw ones, whose records have its number
};

const Argument* KernelEvent::find(std::string_view key) const {
  const auto found = std::find_if(args.begin(), args.end(), [&](const Argument& each) { return each.key == key; });
  return found != args.end() ? &*found : nullptr;
}

KernelDecoder::KernelDecoder(const TraceReader& reader) : reader_(reader) {}
KernelDecoder::~KernelDecoder() = default;

KernelDecoder::Kind& KernelDecoder::kind_of(const Event& event) {
  std::unique_ptr<Kind>& kind = kinds_[{event.recording, event.site}];
  if (kind) return *kind;
  const std::string_view name = reader_.trace().name(event.name);
  kind = std::make_unique<Kind>();
  if (EtwFormat::is_layout(event.site->detail)) {
    kind->etw_format.emplace(event.site->detail);
    return *kind;
  }
  kind->format.emplace(event.site->detail);
  kind->enters = name == "raw_syscalls/sys_enter" || name.starts_with("syscalls/sys_enter_");
  kind->returns = name == "raw_syscalls/sys_exit" || name.starts_with("syscalls/sys_exit_");
  if ((kind->enters || kind->returns) && name.starts_with("syscalls/")) {
    kind->system_call = name.substr(name.find('_', std::string_view("syscalls/sys_").size()) + 1);
  }
  for (const DerivedCounter& counter : event.recording->derived) {
    if (!matches(counter.tracepoint, name)) continue;
    kind->rules.push_back({&counter, counter.regex.empty() ? std::nullopt : std::optional(Regex(counter.regex))});
    if (!counter.regex.empty() && !kind->text) kind->text.emplace(name, event.site->detail);
  }
  return *kind;
}

void KernelDecoder::follow_system_call(const Event& event, const Kind& kind) {
  const bool raw = kind.system_call.empty();
  decoded_.system_call = kind.system_call;
  if (const Argument* id = raw ? decoded_.find("id") : nullptr) {
    const std::int64_t number = id->as_signed();
    const auto named = event.recording->system_calls.find(number);
    decoded_.system_call = named != event.recording->system_calls.end()
                               ? named->second
                               : unnamed_calls_.try_emplace(number, fmt::format("syscall {}", number)).first->second;
  }
  if (std::exchange(breaks_, reader_.breaks()) != reader_.breaks()) calls_.clear();
  const std::tuple key{event.recording, decoded_.kernel_tid, raw};
  if (kind.enters) {
    calls_[key] = {decoded_.system_call, event.time};
    return;
  }
  if (const Argument* result = decoded_.find("ret")) decoded_.result = result->as_signed();
  const auto call = calls_.extract(key);
  if (call && call.mapped().name == decoded_.system_call) decoded_.duration = event.time - call.mapped().entered;
}

const KernelEvent& KernelDecoder::decode(const Event& event) {
  Kind& kind = kind_of(event);
  const std::string_view record = event.text(Field::record);
  decoded_.owner = KernelOwner{static_cast<std::uint8_t>(event.number(Field::owner))};
  decoded_.tid = event.number(Field::tid);
  decoded_.cpu = event.number(Field::cpu);
  decoded_.comm = event.text(Field::comm);
  if (kind.etw_format) {
    decoded_.kernel_tid = decoded_.tid;
    kind.etw_format->decode(record, decoded_.args);
  } else {
    ByteReader head(as_bytes(record));
    head.fixed<std::uint32_t>();
    decoded_.kernel_tid = head.fixed<std::uint32_t>();
    kind.format->decode(record, decoded_.args);
  }

  decoded_.system_call = {};
  decoded_.duration = decoded_.result = std::nullopt;
  if (kind.enters || kind.returns) follow_system_call(event, kind);

  decoded_.derived.clear();
  const std::string line = kind.text ? kind.text->of(record) : "";
  for (Rule& rule : kind.rules) {
    ++rule.events;
    if (const std::optional<Argument> value = rule.apply(decoded_, line)) {
      ++rule.values;
      decoded_.derived.push_back({rule.counter, *value});
    }
  }
  return decoded_;
}

bool KernelDecoder::never_fits(const DerivedCounter& counter) const {
  bool tried = false;
  for (const auto& [key, kind] : kinds_) {
    for (const Rule& rule : kind->rules) {
      if (rule.counter == &counter && rule.values != 0) return false;
      tried |= rule.counter == &counter;
    }
  }
  return tried;
}

std::vector<std::string> KernelDecoder::problems() const {
  std::vector<std::string> problems;
  for (const auto& [key, kind] : kinds_) {
    for (const Rule& rule : kind->rules) {
      if (!never_fits(*rule.counter)) continue;
      problems.push_back(fmt::format("{} has no values: its {} fits none of the {} events of {}.", rule.counter->name,
                                     rule.regex ? "regex" : "arg", rule.events,
                                     reader_.trace().name(key.second->name)));
    }
  }
  return problems;
}

}  // namespace tacho
