#include "tools/output/markdown.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "analysis/wording/text.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

// A backslash does not hide these from all renderers.
constexpr std::array<std::pair<char, std::string_view>, 4> kEntities = {
    {{'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}, {'\\', "&#92;"}}};
constexpr std::string_view kMarkup = "`*_[]|~$#!";

// GitHub makes links and emoji of these after it has read the Markdown, except in code.
constexpr std::array<std::string_view, 5> kLinked = {"*@*", "*#*", "*://*", "*www.*", ":*:*"};

bool is_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

std::string escaped(std::string_view word, bool all_punctuation) {
  std::string out;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const char letter = word[at];
    const auto entity = std::ranges::find(kEntities, letter, &std::pair<char, std::string_view>::first);
    const bool joins_words =
        letter == '_' && at > 0 && at + 1 < word.size() && is_word(word[at - 1]) && is_word(word[at + 1]);
    const bool marks = all_punctuation ? std::ispunct(static_cast<unsigned char>(letter)) != 0
                                       : kMarkup.find(letter) != std::string_view::npos;
    if (entity != kEntities.end()) {
      out += entity->second;
    } else {
      out.append(marks && !joins_words ? 1 : 0, '\\') += letter;
    }
  }
  return out;
}

}  // namespace

std::string markdown(std::string_view text) {
  const std::string shown = printable(text);
  std::string out;
  for (std::string_view rest = shown; !rest.empty();) {
    const std::string_view word = take_until(rest, " ");
    const bool linked = std::ranges::any_of(kLinked, [&](std::string_view pattern) { return matches(pattern, word); });
    out += linked ? "<code>" + escaped(word, true) + "</code>" : escaped(word, false);
    if (!rest.empty()) out += ' ';
  }
  return out;
}

void print_markdown_table(Output& out, const Table::Cells& headings, std::span<const Table::Cells> rows) {
  if (rows.empty()) return;
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    if (std::ranges::any_of(rows, [&](const Table::Cells& row) { return !row[column].empty(); }))
      columns.push_back(column);
  }
  const auto print_row = [&](const auto& cell_at) {
    for (const std::size_t column : columns) out.print("| {} ", cell_at(column));
    out.write("|\n");
    out.drain();
  };
  out.write('\n');
  print_row([&](std::size_t column) { return markdown(headings[column]); });
  print_row([](std::size_t column) { return column == 0 ? "---" : "---:"; });
  for (const Table::Cells& row : rows) print_row([&](std::size_t column) { return markdown(row[column]); });
}

}  // namespace tacho
