#include "tools/help/completion.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "tools/command_table.hpp"
#include "tools/help/option_syntax.hpp"

namespace tacho {
namespace {

constexpr std::string_view kWordsFollow = "words\n";

struct ListedByShell {
  std::string_view placeholder;  // a part of it
  std::string_view kind;
};
// The first that fits counts.
constexpr std::array<ListedByShell, 7> kListedByShell = {{{"FILE", "files"},
                                                          {"OUT", "files"},
                                                          {"PATH", "files"},
                                                          {"CORE", "files"},
                                                          {"DIR", "folders"},
                                                          {"CMD", "programs"},
                                                          {"PID", "processes"}}};

// Splits at the spaces that are neither quoted nor escaped. The last word is the one at the cursor, and may be empty.
std::vector<std::string> split_typed_line(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && trim(line.substr(at, 1)).empty()) {
      if (std::exchange(in_word, false)) words.emplace_back();
      continue;
    }
    in_word = true;
    if (letter == '\\' && quote != '\'') {
      words.back() += line.substr(++at, 1);
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  return words;
}

void offer_commands(TextBuffer& out) {
  out.write(kWordsFollow);
  for (const CommandEntry* entry : kCommands) out.print("{}\t{}\n", entry->name, entry->summary);
}

void offer_options(TextBuffer& out, const std::vector<Option>& options) {
  out.write(kWordsFollow, "--help\tDescribe this command\n");
  for (const Option& option : options) {
    if (is_positional(option)) continue;
    for (const std::string_view spelling : spellings_of(option)) out.write(spelling, '\t', option.help, '\n');
  }
}

// `option` is null if it is not known.
void offer_values(TextBuffer& out, const Option* option) {
  if (option == nullptr) return out.write(kWordsFollow);
  for (const auto& [placeholder, kind] : kListedByShell) {
    if (placeholder_of(*option).find(placeholder) != std::string::npos) return out.write(kind, '\n');
  }
  out.write(kWordsFollow);
  for (const std::string& choice : option->choices) out.write(choice, '\n');
}

const Option* option_spelled(const std::vector<Option>& options, std::string_view word) {
  for (const Option& option : options) {
    if (std::ranges::count(spellings_of(option), word) > 0) return &option;
  }
  return nullptr;
}

// No command has more than one positional argument, though that may be repeatable.
void offer_arguments(TextBuffer& out, const std::vector<Option>& options, std::span<const std::string> before,
                     std::string_view current) {
  const auto positional = std::ranges::find_if(options, is_positional);
  const Option* awaits_value = nullptr;
  bool options_ended = false;
  bool has_positional = false;
  for (const std::string& word : before) {
    if (std::exchange(awaits_value, nullptr) != nullptr) continue;
    if (options_ended || !word.starts_with('-') || word == "-") {
      has_positional = true;
      // What follows a program's name belongs to that program.
      if (positional != options.end() && positional->names == "CMD") return out.write("files\n");
    } else if (word == "--") {
      options_ended = true;
    } else if (const Option* option = option_spelled(options, word); option != nullptr && takes_value(*option)) {
      awaits_value = option;
    }
  }

  if (awaits_value != nullptr) return offer_values(out, awaits_value);
  const bool is_option = !options_ended && current.starts_with('-');
  if (is_option && current.find('=') != std::string_view::npos)
    return offer_values(out, option_spelled(options, take_until(current, "=")));
  const bool wants_positional = positional != options.end() && (!has_positional || is_repeatable(*positional));
  wants_positional && !is_option ? offer_values(out, &*positional) : offer_options(out, options);
}

}  // namespace

void write_completions(TextBuffer& out, std::string_view line) {
  const std::vector<std::string> words = split_typed_line(line);
  if (words.size() <= 2) {
    offer_commands(out);
    return out.write("help\tDescribe a command\n--help\tList the commands\n--version\tPrint the version\n");
  }
  if (words.size() == 3 && words[1] == "help") return offer_commands(out);
  for (const CommandEntry* entry : kCommands) {
    if (words[1] != entry->name) continue;
    const std::unique_ptr<Command> command = entry->make();
    return offer_arguments(out, command->options(), std::span(words).subspan(2, words.size() - 3), words.back());
  }
  out.write(kWordsFollow);
}

}  // namespace tacho
