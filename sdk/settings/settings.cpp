#include "sdk/settings/settings.hpp"

#include <cstdlib>

#include "formats/buffer/buffer.hpp"
#include "platform/file.hpp"
#include "platform/quantity.hpp"
#include "sdk/settings/trigger_rules.hpp"

namespace tacho {
namespace {

// Files of variables, such as Docker's, keep the quotes that a shell would have removed.
std::string_view clean(const char* value) {
  const std::string_view text = trim(value == nullptr ? "" : value);
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

bool is_one_of(std::string_view text, std::string_view words) {
  return !for_each_item(words, ",", [&](std::string_view word) { return !equal_ignoring_case(word, text); });
}

bool choose(std::string_view text, std::string_view if_false, std::string_view if_true, bool& choice) {
  if (!is_one_of(text, if_false) && !is_one_of(text, if_true)) return false;
  choice = is_one_of(text, if_true);
  return true;
}

constexpr std::string_view kNo = "0,off,no,false";
constexpr std::string_view kYes = "1,on,yes,true";

template <class Text>
bool keep(std::string_view text, Text& into) {
  if (text.size() >= sizeof into - 32) return false;
  into.assign(text);
  return true;
}

template <class Number, class Parsed>
bool keep_if_within(std::optional<Parsed> parsed, Parsed least, Parsed most, Number& into) {
  if (!parsed || *parsed < least || *parsed > most) return false;
  into = static_cast<Number>(*parsed);
  return true;
}

std::optional<std::uint32_t> whole_number(std::string_view text, int base) {
  std::uint32_t number = 0;
  return parse_number(text, number, base) ? std::optional(number) : std::nullopt;
}

bool set_trace(std::string_view text, Settings& to) {
  if (is_one_of(text, kNo)) return true;
  return keep(is_one_of(text, kYes) ? "%e-%p.tacho" : text, to.trace);
}

bool set_writer(std::string_view text, Settings& to) {
  if (choose(text, "none", "thread", to.writer_thread)) return true;
  if (!is_one_of(trim(take_until(text, ":")), "cpus,cpu")) return false;
  if (const std::optional<CpuSet> cpus = CpuSet::parse(text); cpus && cpus->overlaps(CpuSet::reachable()))
    to.writer_cpus = cpus;
  return to.writer_cpus.has_value();
}

bool set_collect(std::string_view text, Settings& to) {
  const std::optional<Selection> selection = Selection::parse(text);
  if (!selection) return false;
  to.collect = *selection;
  return true;
}

bool set_triggers(std::string_view text, Settings& to) {
  return is_one_of(text, "none") || (TriggerRules().parse(text) && keep(text, to.triggers));
}

bool set_metadata(std::string_view text, Settings& to) {
  const auto valid = [](std::string_view item) {
    return item.find('=') != std::string_view::npos && item.front() != '=';
  };
  if (!for_each_item(text, ",", valid)) return false;
  to.metadata = text;
  return true;
}

bool set_clock(std::string_view text, Settings& to) {
  bool counter = false;
  if (!choose(text, "os", "tsc", counter)) return false;
  to.clock = counter ? Settings::Clock::counter : Settings::Clock::os;
  return true;
}

bool set_overflow(std::string_view text, Settings& to) {
  bool drop = false;
  if (!choose(text, "assist", "drop", drop)) return false;
  to.overflow = drop ? Settings::Overflow::drop : Settings::Overflow::assist;
  return true;
}

bool set_file_mode(std::string_view text, Settings& to) {
  const std::optional<std::uint32_t> mode = whole_number(text.substr(text.starts_with("0o") ? 2 : 0), 8);
  return mode && (*mode & 0600) == 0600 && keep_if_within(mode, 0U, 0777U, to.file_mode);
}

// Matches a list of patterns. One with a leading minus excludes, and wins. A list of only those selects all the rest.
bool selects(std::string_view list, std::string_view name, std::string_view category) {
  if (category.empty()) category = "default";
  const auto fits = [&](std::string_view pattern) {
    return matches(pattern, category) || (!name.empty() && matches(pattern, name));
  };
  bool any_listed = false;
  bool listed = false;
  const bool excluded = !for_each_item(list, ",", [&](std::string_view item) {
    if (item.starts_with('-')) return !fits(trim(item.substr(1)));
    any_listed = true;
    listed |= fits(item);
    return true;
  });
  return !excluded && (listed || !any_listed);
}

Path counted_from(std::string_view directory, std::string_view path) {
  return is_rooted(path) ? Path::of(path) : Path::of(directory, separator_after(directory), path);
}

constexpr Nanos kDay = 86'400 * kSecond;
constexpr std::uint64_t kKiB = 1024;

struct Setting {
  const char* variable;
  const char* tacho_options::*option;
  std::string_view accepts;
  bool (*set)(std::string_view text, Settings& to);  // changes nothing if the text is bad
};

constexpr std::array<Setting, 18> kSettings = {{
    {"TACHO_TRACE", &tacho_options::path, "a path of up to 4,000 bytes, 1 or 0", set_trace},
    {"TACHO_MODE", &tacho_options::mode, "stream or ring",
     [](std::string_view text, Settings& to) { return choose(text, "stream", "ring", to.ring); }},
    {"TACHO_BUFFER", &tacho_options::buffer, "a size from 64K to 64G, such as 64M",
     [](std::string_view text, Settings& to) {
       return keep_if_within(parse_size(text), 64 * kKiB, BufferLayout::kMaxBytes, to.buffer_bytes);
     }},
    {"TACHO_BUFFER_DIR", &tacho_options::buffer_dir, "a folder's path of up to 4,000 bytes",
     [](std::string_view text, Settings& to) { return keep(text, to.buffer_dir); }},
    {"TACHO_MAX_SIZE", &tacho_options::max_size, "none, or a size of 64K or more, such as 1G",
     [](std::string_view text, Settings& to) {
       return is_one_of(text, "none,0") || keep_if_within(parse_size(text), 64 * kKiB, ~std::uint64_t{0}, to.max_size);
     }},
    {"TACHO_OVERFLOW", &tacho_options::overflow, "assist or drop", set_overflow},
    {"TACHO_WRITER", &tacho_options::writer, "thread, none, or CPUs that the process may use, such as cpus:0-1",
     set_writer},
    {"TACHO_COLLECT", &tacho_options::collect, Selection::kAccepts, set_collect},
    {"TACHO_CATEGORIES", &tacho_options::categories, "a list of up to 4,000 bytes, such as net,render.* or *,-verbose",
     [](std::string_view text, Settings& to) { return keep(text, to.categories); }},
    {"TACHO_COUNTED", &tacho_options::counted, "a list of up to 4,000 bytes, such as physics,net.* or *,-leaf",
     [](std::string_view text, Settings& to) { return keep(text, to.counted); }},
    {"TACHO_TRIGGER", &tacho_options::trigger, "up to 32 items such as main@20ms,request@1s", set_triggers},
    {"TACHO_TRIGGER_AFTER", &tacho_options::trigger_after, "a duration of up to a day, such as 500ms",
     [](std::string_view text, Settings& to) {
       return keep_if_within(parse_duration(text), Nanos{0}, kDay, to.trigger_after);
     }},
    {"TACHO_TRIGGER_INTERVAL", &tacho_options::trigger_interval, "a duration of up to a day, such as 10s",
     [](std::string_view text, Settings& to) {
       return keep_if_within(parse_duration(text), Nanos{0}, kDay, to.trigger_interval);
     }},
    {"TACHO_TRIGGER_LIMIT", &tacho_options::trigger_limit, "none, or a number of snapshots, such as 20",
     [](std::string_view text, Settings& to) {
       return is_one_of(text, "none") || keep_if_within(whole_number(text, 10), 0U, ~0U, to.trigger_limit);
     }},
    {"TACHO_PAUSED", &tacho_options::paused, "1 or 0",
     [](std::string_view text, Settings& to) { return choose(text, kNo, kYes, to.paused); }},
    {"TACHO_METADATA", &tacho_options::metadata, "a list such as build=abc,region=eu", set_metadata},
    {"TACHO_CLOCK", &tacho_options::clock, "tsc or os", set_clock},
    {"TACHO_FILE_MODE", &tacho_options::file_mode, "an octal mode that lets the owner read and write, such as 640",
     set_file_mode},
}};

}  // namespace

bool Settings::wanted_by_environment() {
  const std::string_view trace = clean(environment_variable("TACHO_TRACE"));
  return !trace.empty() && !is_one_of(trace, kNo);
}

Path Settings::buffer_dir_in_environment(std::string_view directory) {
  const std::string_view folder = clean(environment_variable("TACHO_BUFFER_DIR"));
  return folder.empty() ? default_buffer_folder() : counted_from(directory, folder);
}

bool Settings::read(const tacho_options& options, Message& error) {
  for (const Setting& setting : kSettings) {
    const char* option = options.*setting.option;
    const std::string_view text = clean(option != nullptr ? option : environment_variable(setting.variable));
    if (text.empty() || setting.set(text, *this)) continue;
    const auto complaint = Message::of(setting.variable, " accepts ", setting.accepts, ", not ", Quoted{text});
    if (option != nullptr) {
      error.assign("the option for ", complaint);
      return false;
    }
    warn(Message::of(complaint, "; using the default"));
  }
  if (const char* counters = environment_variable(kDerivedVariable)) derived_counters = counters;
  return true;
}

bool Settings::records_category(std::string_view category) const { return selects(categories, "", category); }

bool Settings::counts_scope(std::string_view name, std::string_view category) const {
  return selects(counted, name, category);
}

Path Settings::absolute(std::string_view path) const { return counted_from(directory, path); }

}  // namespace tacho
