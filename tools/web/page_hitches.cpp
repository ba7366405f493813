#include <filesystem>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/text/explain.hpp"
#include "tools/web/page_data.hpp"
#include "tools/web/view_command.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLongestSentence = 1000;
constexpr std::size_t kCausesInWords = 3;
constexpr std::size_t kRootsOnPage = 10;

// The bar shows all these causes, and the largest ones also get a sentence.
Json causes_of(const Explanations& all, const Explanation& slow) {
  Json causes = Json::array();
  for (const Cause& cause : std::span(slow.causes).first(std::min(slow.causes.size(), kInnerRows))) {
    Json& made =
        causes.emplace_back(Json{{"scope", label(all.trace->label(cause.activity.scope.value_or(slow.subject->name)))},
                                 {"kind", kTimeKindNames[static_cast<std::size_t>(cause.activity.kind)]},
                                 {"excess_ns", cause.excess}});
    if (causes.size() <= kCausesInWords && cause.excess >= slow.causes.front().excess / 10)
      made["text"] = shortened(cause_sentences(all, slow, cause));
  }
  return causes;
}

Json hitch_of(const Explanations& all, const Explanation& slow, const std::string& path) {
  const Trace& trace = *all.trace;
  const Occurrence& subject = *slow.subject;
  const Recording& recording = *subject.thread.recording;
  const Nanos in_file = subject.begin - origin_of(trace, recording);
  const TimeRange around{in_file - subject.duration / 2, in_file + subject.duration + subject.duration / 2};
  const std::filesystem::path file = trace.has_several_files() ? file_at(trace, recording, subject.begin) : path;
  return {{"name", label(trace.label(subject.name))},
          {"frame", subject.kind() == OccurrenceKind::frame},
          {"hitch", slow.is_hitch},
          {"time", trace.groups().size() > 1 ? in_file : subject.begin - trace.span().from},
          {"duration_ns", subject.duration},
          {"open", subject.open},
          {"text", shortened({headline(all, slow)}).front()},
          {"causes", causes_of(all, slow)},
          {"levels", shortened(closing_sentences(all, slow))},
          {"picture", picture_of(all, slow)},
          {"command", printable(view_command(file.filename().string(), around))}};
}

Json root_row_of(const Explanations& all, const CommonRoot& root) {
  const Cause& cause = root.worst->causes.front();
  const auto is_worst = [&](const Explanation& any) { return &any == root.worst; };
  return {
      {"text", shortened({show_root(all, *root.worst, cause) + (cause.root_is_inferred ? " (inferred)" : "")}).front()},
      {"kind", kTimeKindNames.at(static_cast<std::size_t>(cause.root().kind))},
      {"hitches", root.count()},
      {"estimated", root.is_estimated},
      {"excess_ns", root.excess},
      {"worst", std::ranges::find_if(all.examined, is_worst) - all.examined.begin() + 1}};
}

}  // namespace

std::vector<std::string> shortened(const std::vector<std::string>& all) {
  std::vector<std::string> kept;
  for (const std::string& text : std::span(all).first(std::min(all.size(), kMaxLines))) {
    kept.push_back(printable(text.substr(0, kLongestSentence)) + (text.size() > kLongestSentence ? "..." : ""));
  }
  if (all.size() > kMaxLines) kept.push_back(fmt::format("And {} more.", show_count(all.size() - kMaxLines)));
  return kept;
}

void add_hitches(Json& data, const Explanations& all, const std::string& path) {
  std::vector<std::string> overview = overview_sentences(all);
  std::erase_if(overview, [](const std::string& line) { return line.starts_with(' '); });  // the roots get a table
  data["overview"] = shortened(overview);
  data["unknowns"] = shortened(all.unknowns);
  for (const char* list : {"roots", "phases", "slowest"}) data[list] = Json::array();
  for (const CommonRoot& root : std::span(all.roots).first(std::min(all.roots.size(), kRootsOnPage)))
    data["roots"].push_back(root_row_of(all, root));
  for (const ExplainedPhase& phase : all.phases)
    data["phases"].push_back(
        {{"text", shortened({headline(all, phase)}).front()}, {"causes", causes_of(all, phase.change)}});
  for (std::size_t index = 0; index < all.shown; ++index)
    data["slowest"].push_back(hitch_of(all, all.examined[index], path));
}

}  // namespace tacho
