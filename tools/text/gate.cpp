#include "tools/text/gate.hpp"

#include <algorithm>
#include <stdexcept>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/quantity.hpp"
#include "platform/text.hpp"
#include "tools/output/markdown.hpp"
#include "tools/output/output.hpp"

namespace tacho {
namespace {

constexpr std::size_t kDefaultRows = 50;

// "2s", "100 frames" or "10".
Warmup parse_warmup(const std::string& text) {
  if (const std::optional<Nanos> time = parse_duration(text)) return {.time = *time};
  const std::string_view typed = trim(text);
  const std::string_view digits = typed.substr(0, typed.find_first_not_of("0123456789"));
  const std::string_view unit = trim(typed.substr(digits.size()));
  if (std::uint64_t number = 0; parse_number(digits, number)) {
    if (unit.empty()) return {.values = number};
    if (equal_ignoring_case(unit, "frames") || equal_ignoring_case(unit, "frame")) return {.frames = number};
  }
  throw std::runtime_error("--warmup: '" + text + "' is not a time such as 2s, frames such as 100frames, or a count");
}

std::string show_warmup(const Warmup& warmup) {
  if (warmup.values > 0) return "the first " + show_count(warmup.values) + " of each name";
  return "the first " + (warmup.frames > 0 ? show_count(warmup.frames, "frame") : show_duration(warmup.time));
}

// A note that all runs share is given once.
std::vector<std::string> notes_of(std::span<const Run> runs) {
  std::vector<std::string> notes;
  for (const Run& run : runs) {
    for (const std::string& note : run.notes) {
      const auto has_it = [&](const Run& other) { return std::ranges::find(other.notes, note) != other.notes.end(); };
      if (!std::ranges::all_of(runs, has_it)) {
        notes.push_back(run.path + ": " + note);
      } else if (&run == runs.data()) {
        notes.push_back(note);
      }
    }
  }
  return notes;
}

void print_text(Output& out, const GateResult& result) {
  out.print("{}\n", printable(result.method));
  Table table(result.headings);
  for (std::size_t row = 0; row < result.rows; ++row) table.add(result.cells_of(row));
  table.print(out);
  if (!result.notes.empty()) out.write('\n');
  for (const std::string& note : result.notes) out.print("{}\n", printable(note));
  out.print("\n{}: {}.\n", result.passed ? "Passed" : "FAILED", printable(result.summary));
}

void print_markdown(Output& out, std::string_view command, const GateResult& result) {
  out.print("### tacho {} {}: {}\n\n{}\n", command, result.passed ? "passed" : "failed", markdown(result.summary),
            markdown(result.method));
  std::vector<Table::Cells> rows;
  rows.reserve(result.rows);
  for (std::size_t row = 0; row < result.rows; ++row) rows.push_back(result.cells_of(row));
  print_markdown_table(out, result.headings, rows);
  if (!result.notes.empty()) out.write('\n');
  for (const std::string& note : result.notes) out.print("- {}\n", markdown(note));
}

void write_runs(JsonWriter& json, std::span<const Run> runs) {
  std::uint64_t lost = 0;
  json.array("damage", [&] {
    for (const Run& run : runs) {
      lost += run.lost;
      for (const std::string& damage : run.damage) json.value(run.path + ": " + damage);
    }
  });
  json.member("lost", std::ranges::all_of(runs, &Run::knows_losses) ? std::optional(lost) : std::nullopt);
}

}  // namespace

void write_subject(JsonWriter& json, const SubjectNames& names, SubjectId id) {
  json.member("name", names[id].text);
  json.member("category", names[id].category);
  json.member("label", names.label(id));
  json.member("kind", name_of(names.kind(id)));
  if (!names.keys.empty()) write_group(json, names.group(id), names.keys);
}

void note_losses(const Input& input, Run& run) {
  run.lost = input.lost();
  run.knows_losses = input.knows_losses();
  std::ranges::move(input.caveats(), std::back_inserter(run.notes));
}

std::vector<Option> Gate::with_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{"--warmup,--warm-up,--skip", &warmup_text_,
               "Leave out the first 2s, the first 100frames, or the first 10 of each name", "AMOUNT"},
              {"--allow-lost", &allow_lost_, "Pass although a trace has lost events, or holds only part of its run"},
              selection_.where_option(),
              selection_.by_option(),
              json_option(json_),
              {"--markdown", &markdown_, "Print Markdown, for a pull request"},
              {"--format", &format_, "The same as those two", "FORMAT", false, {"text", "json", "markdown"}},
              {"--top", &top_, "Rows to show; 0 is all (default 50, and all in JSON)", "N"},
              optional_output_option(output_)});
  return own;
}

RunOptions Gate::prepare() {
  json_ |= format_ == "json";
  markdown_ |= format_ == "markdown";
  if (json_ && markdown_) throw std::runtime_error("choose either JSON or Markdown");
  warmup_ = parse_warmup(warmup_text_);
  return {.warmup = warmup_, .selection = selection_.selection()};
}

std::size_t Gate::shown_of(std::size_t rows) const {
  const std::size_t most = top_ != kUnset ? top_ : json_ ? 0 : kDefaultRows;
  return most == 0 ? rows : std::min(rows, most);
}

std::vector<std::string> Gate::problems_of(std::span<const Run> runs, GateResult& result) const {
  std::vector<std::string> problems;
  for (const Run& run : runs) {
    for (const std::string& damage : run.damage)
      problems.push_back(fmt::format("{} is damaged: {}.", run.path, damage));
    if (allow_lost_) continue;
    for (const std::string& part : run.absent_parts) {
      problems.push_back(
          fmt::format("{} lacks {}, so the worst values may be missing; --allow-lost accepts that.", run.path, part));
    }
    if (run.lost == 0 && run.knows_losses) continue;
    problems.push_back(fmt::format("{} has lost {}, so its figures may be wrong; --allow-lost accepts that.", run.path,
                                   run.lost > 0 ? show_count(run.lost, "event") : "an unknown number of events"));
  }
  if (problems.empty()) return problems;
  result.passed = false;
  const bool damaged = std::ranges::any_of(runs, [](const Run& run) { return !run.damage.empty(); });
  const bool lost = std::ranges::any_of(runs, [](const Run& run) { return run.lost > 0 || !run.knows_losses; });
  result.summary = (damaged ? "a trace is damaged; "
                    : lost  ? "events were lost; "
                            : "a trace is incomplete; ") +
                   result.summary;
  return problems;
}

int Gate::conclude(std::string_view command, GateResult result, std::span<const Run> runs) {
  const std::vector<std::string> problems = problems_of(runs, result);
  std::ranges::move(notes_of(runs), std::back_inserter(result.notes));
  if (const std::string chosen = selection_.description(); !chosen.empty()) result.method += " " + chosen;
  if (warmup_.any()) result.method += fmt::format(" Left out as a warm-up: {}.", show_warmup(warmup_));

  Output out(output_, runs.front().path);
  if (json_) {
    JsonWriter json(out);
    json.object([&] {
      json.member("passed", result.passed);
      json.member("summary", result.summary);
      json.member("method", result.method);
      result.write_members(json);
      json.array("results", [&] {
        for (std::size_t row = 0; row < result.rows; ++row) {
          json.object([&] { result.write_row(json, row); });
          out.drain();
        }
      });
      write_runs(json, runs);
      json.values("problems", problems);
      json.values("notes", result.notes);
    });
    json.end_line();
  } else {
    result.notes.insert(result.notes.end(), problems.begin(), problems.end());
    markdown_ ? print_markdown(out, command, result) : print_text(out, result);
  }
  out.finish();

  // Also report a failure on standard error, so that a CI log shows it when the result goes elsewhere.
  if (!result.passed && (json_ || markdown_ || output_ != "-"))
    tell(fmt::format("{} failed: {}", command, result.summary));
  if (std::ranges::any_of(runs, [](const Run& run) { return !run.damage.empty(); })) return kExitDamaged;
  return result.passed ? kExitDone : kExitFailed;
}

}  // namespace tacho
