// tacho explain: why the slowest frames, spans or scopes were slow.
#include "tools/text/explain.hpp"

#include <filesystem>
#include <stdexcept>

#include "analysis/edit/open_traces.hpp"
#include "analysis/gates/numbers.hpp"
#include "analysis/wording/text.hpp"
#include "platform/text.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/range_options.hpp"

namespace tacho {
namespace {

double parse_percentile(std::string_view typed) {
  std::string_view text = trim(typed);
  if (text.starts_with('p') || text.starts_with('P')) text.remove_prefix(1);
  if (text.ends_with('%')) text.remove_suffix(1);
  if (const std::optional<double> percent = parse_real(text); percent && *percent > 50 && *percent <= 100)
    return *percent;
  throw std::runtime_error(
      fmt::format("--percentile: '{}' is not a number above 50 and up to 100, such as 99.9", typed));
}

// An id of digits alone is decimal, unless it looks like a W3C id: 32 digits, or 16 with a leading zero.
Id parse_id(std::string_view typed) {
  constexpr std::size_t kWordDigits = 16;
  constexpr std::size_t kTraceparentSize = 55;
  std::string text(trim(typed));
  if (text.size() == kTraceparentSize && text[2] == '-') text = text.substr(3, 2 * kWordDigits);
  if (text.size() > 2 * kWordDigits) std::erase(text, '-');  // as in a UUID
  const bool has_prefix = text.starts_with("0x") || text.starts_with("0X");
  if (has_prefix) text.erase(0, 2);
  Id id;
  std::int64_t negative = 0;
  const bool may_be_decimal =
      !has_prefix && text.size() != 2 * kWordDigits && !(text.size() == kWordDigits && text.front() == '0');
  if (may_be_decimal && parse_number(text, id.low)) return id;
  if (may_be_decimal && parse_number(text, negative)) return {static_cast<std::uint64_t>(negative)};
  if (text.empty() || text.size() > 2 * kWordDigits ||
      text.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
    throw std::runtime_error(fmt::format("--id: '{}' is not an id such as 42, 0x2a or a W3C trace id", typed));
  text.insert(0, 2 * kWordDigits - text.size(), '0');
  return {std::stoull(text.substr(kWordDigits), nullptr, 16), std::stoull(text.substr(0, kWordDigits), nullptr, 16)};
}

// A scope may well have the name of a program or a folder, such as "server" or "physics". A bare word is therefore a
// folder of traces only after another folder.
bool names_traces(const std::string& last, const std::string& before) {
  std::error_code absent;
  if (!std::filesystem::is_directory(last, absent)) return looks_like_trace(last);
  return last.find_first_of(kSeparators) != std::string::npos || std::filesystem::is_directory(before, absent);
}

class ExplainCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"FILE", &paths_,
         "One or more traces or folders, and then perhaps a NAME: a frame series, scope or span, in which * is any "
         "text",
         "[NAME]", true},
        json_option(json_),
        optional_output_option(output_),
        symbols_option(),
        {"--top", &options_.most, "How many to explain, from 1 to 100 (default 5)", "N"},
        {"--ignore-preemption", &options_.ignores_preemption, "Leave out the waits for a CPU, as on a busy machine"},
        {"--percentile", &percentile_, "Say what those near this percentile have that a typical one lacks", "P"},
        {"--where", &conditions_, "Only those with such an argument: KEY=VALUE, or with !=, < or >; * is any text",
         "CONDITION"},
        {"--by", &options_.by, "Compare each only with those that have the same value of this argument", "KEY"},
        {"--id", &id_, "Explain the async span with this id: decimal, hex, or a W3C trace id or traceparent", "ID"},
        range_.from_option("Only those that begin this long after the trace's start, or later"),
        range_.to_option("Only those that begin before this time"),
    };
  }

  int run() override {
    if (options_.most == 0 || options_.most > ExplainOptions::kMost)
      throw std::runtime_error("--top must be from 1 to 100");
    for (const std::string& condition : conditions_) options_.where.add(condition);
    options_.samples_the_rest = true;
    if (percentile_) options_.percentile = parse_percentile(*percentile_);
    if (id_) options_.id = parse_id(*id_);
    if (id_ && percentile_) throw std::runtime_error("choose either --id or --percentile");
    if (paths_.size() > 1 && !names_traces(paths_.back(), paths_[paths_.size() - 2])) {
      options_.name = paths_.back();
      paths_.pop_back();
    }
    Input input(paths_);
    options_.range = range_.within(input.trace());
    const SummaryAndExplanations result = explain(input.trace(), options_);
    input.hide_progress();

    Output out(output_, paths_.front());
    if (json_) {
      JsonWriter json(out);
      json.object([&] {
        json.member("start_ts", input.trace().span().from);
        write_explanations(json, result.explanations, result.summary);
        input.write_caveats(json);
      });
      json.end_line();
    } else {
      print_explanations(out, result.explanations, result.summary);
      for (const std::string& caveat : input.caveats()) out.print("{}\n", printable(caveat));
    }
    out.finish();
    return input.finish();
  }

 private:
  std::vector<std::string> paths_;
  bool json_ = false;
  std::string output_ = "-";
  RangeOptions range_;
  std::optional<std::string> percentile_;
  std::optional<std::string> id_;
  std::vector<std::string> conditions_;
  ExplainOptions options_;
};

}  // namespace

const CommandEntry kExplainCommand = {"explain", "Say why the slowest frames, requests or scopes were slow",
                                      "It compares each with its neighbours in time, and follows waits to their "
                                      "root. Without NAME, it takes the\n"
                                      "frames, or else the async spans, or else the scopes that repeat.\n\n"
                                      "Examples:\n"
                                      "  tacho explain game.tacho\n"
                                      "  tacho explain game.tacho main --where state=play --top 10\n"
                                      "  tacho explain server.tacho request --percentile 99\n"
                                      "  tacho explain traces/ --where build=1.4\n"
                                      "  tacho explain server.tacho --id 4bf92f3577b34da6a3ce929d0e0e4736",
                                      make_command<ExplainCommand>};

}  // namespace tacho
