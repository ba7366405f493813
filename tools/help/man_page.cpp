#include "tools/help/man_page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "tools/command_table.hpp"
#include "tools/help/option_syntax.hpp"

namespace tacho {
namespace {

// Text between backquotes becomes bold. Hyphens and quotes are escaped so that they stay the ASCII characters that a
// shell expects.
std::string to_roff(std::string_view text) {
  static const std::map<char, std::string_view> escapes = {{'\\', R"(\e)"},  {'-', R"(\-)"},   {'\'', R"(\(aq)"},
                                                           {'"', R"(\(dq)"}, {'~', R"(\(ti)"}, {'^', R"(\(ha)"}};
  std::string roff = text.starts_with('.') ? R"(\&)" : "";  // or the line would be a request
  bool bold = false;
  for (const char letter : text) {
    if (letter == '`') {
      bold = !bold;
      roff += bold ? R"(\fB)" : R"(\fR)";
    } else if (const auto escape = escapes.find(letter); escape != escapes.end()) {
      roff += escape->second;
    } else {
      roff += letter;
    }
  }
  return roff;
}

void write_roff_paragraphs(TextBuffer& out, std::string_view text) {
  out.write(".PP\n");
  bool in_example = false;
  while (!text.empty()) {
    const std::string_view line = take_until(text, "\n");
    if (in_example != line.starts_with(' ')) {
      in_example = !in_example;
      out.write(in_example ? ".EX\n" : ".EE\n");
    }
    out.print("{}\n", line.empty() ? ".PP" : to_roff(line));
  }
  if (in_example) out.write(".EE\n");
}

std::string roff_placeholder(const Option& option) {
  return fmt::format(R"(\fI{}\fR{})", to_roff(placeholder_of(option)), is_repeatable(option) ? "..." : "");
}

void write_roff_option(TextBuffer& out, const Option& option) {
  out.write(".TP\n");
  if (!is_positional(option)) {
    out.print(R"(\fB{}\fR{})", to_roff(fmt::format("{}", fmt::join(spellings_of(option), ", "))),
              takes_value(option) ? " " : "");
  }
  out.print("{}\n", takes_value(option) ? roff_placeholder(option) : "");
  std::string help = option.help;
  if (!option.choices.empty())
    help += fmt::format("{}One of: {}", help.empty() ? "" : ". ", fmt::join(option.choices, ", "));
  out.print("{}.\n", to_roff(help));
}

void write_roff_command(TextBuffer& out, const CommandEntry& entry) {
  const std::unique_ptr<Command> command = entry.make();
  const std::vector<Option> options = command->options();
  out.print(".SS {0}\n\\fBtacho {0}\\fR [\\fIOPTIONS\\fR]", entry.name);
  for (const Option& option : options) {
    if (is_positional(option)) {
      out.write(option.required ? " " : " [", roff_placeholder(option), option.required ? "" : "]");
    } else if (option.required) {
      out.print(R"( \fB{}\fR {})", to_roff(spellings_of(option).back()), roff_placeholder(option));
    }
  }
  out.print("\n.PP\n{}.\n", to_roff(entry.summary));
  for (const Option& option : options) write_roff_option(out, option);
  write_roff_paragraphs(out, entry.details);
}

}  // namespace

void write_man_page(TextBuffer& out) {
  // It has no date, so that builds are reproducible. Hyphenation is off, since it would break the names of options.
  out.write(".TH TACHO 1 \"\" \"Tacho " TACHO_VERSION "\" \"User Commands\"\n.nh\n.ad l\n");
  out.write(".SH NAME\ntacho \\- record traces of programs, and explain what was slow\n");
  out.write(".SH SYNOPSIS\n\\fBtacho\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR] [\\fIARGUMENTS\\fR]\n.br\n");
  out.write("\\fBtacho \\-\\-help\\fR | \\fB\\-\\-version\\fR\n");
  out.print(".SH DESCRIPTION\n{}\n", to_roff(kProgramSummary));
  write_roff_paragraphs(out, kProgramDetails);
  out.write(".SH OVERVIEW\n.PD 0\n");
  for (const CommandEntry* entry : kCommands) out.print(".TP 12\n.B {}\n{}.\n", entry->name, to_roff(entry->summary));
  out.write(".PD\n.SH COMMANDS\n");
  for (const CommandEntry* entry : kCommands) write_roff_command(out, *entry);
}

}  // namespace tacho
