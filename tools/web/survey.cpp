#include "tools/web/survey.hpp"

#include <algorithm>
#include <iterator>

#include "analysis/summary/summary.hpp"
#include "formats/read/scratch.hpp"

namespace tacho {
namespace {

// Bytes in the export: for an event, for an argument, and for each byte of the column that holds numeric arguments.
constexpr double kBytesPerEvent = 24;
constexpr double kBytesPerArgument = 8;
constexpr double kBytesPerValueByte = 4;

constexpr double kBytesPerPiece = 4096;

// The edges of a proposal are round numbers, which divide the trace into no more steps than this.
constexpr Nanos kMostSteps = 1'000'000;

// The longest of one kind of name, after taking off this share of each name's mean.
std::optional<Highlight> worst_of(const Trace& trace, const ScopeTable& table, NameKind kind, std::string_view word,
                                  Nanos share_of_mean) {
  std::optional<NameId> worst;
  Nanos most = -1;
  for (const NameId name : table.names()) {
    const ScopeStats& stats = *table.find(name);
    if (stats.count() == 0 || trace.names().kind(name) != kind) continue;
    const Nanos excess = stats.durations.greatest() - share_of_mean * stats.mean().value_or(0);
    if (excess > most) std::tie(worst, most) = std::pair(name, excess);
  }
  if (!worst) return std::nullopt;
  const ScopeStats& stats = *table.find(*worst);
  return Highlight{word, trace.label(*worst), {stats.longest_begin, stats.longest_begin + stats.durations.greatest()}};
}

}  // namespace

std::optional<Highlight> find_highlight(Trace& trace) {
  const Summary summary = summarise(trace, {.durations_only = true});
  if (auto frame = worst_of(trace, summary.frames, NameKind::frame, "frame", 0)) return frame;
  if (auto span = worst_of(trace, summary.scopes, NameKind::async_span, "span", 1)) return span;
  return worst_of(trace, summary.scopes, NameKind::scope, "scope", 1);
}

ExportSize::ExportSize(Trace& trace) : trace_(trace), chunks_(trace.chunks().size()) {
  trace.pool().for_each(chunks_.size(), [&](std::size_t number) {
    Scratch<std::vector<std::uint8_t>> room;
    Scratch<ChunkDirectory> spare;
    ChunkDirectory& directory = *spare;
    const ChunkPlace& place = trace.chunks()[number];
    if (!directory.read(place.payload(*room))) return;
    const auto size_of = [&](Column column) { return static_cast<double>(directory.column(column).size()); };
    chunks_[number] = {{place.header.first, std::max(place.header.first, place.header.last) + 1},
                       kBytesPerEvent * place.header.events + kBytesPerValueByte * size_of(kValues) + size_of(kText)};
  });
}

double ExportSize::bytes_in(const std::vector<Piece>& pieces, TimeRange range) {
  double bytes = 0;
  for (const auto& [time, size] : pieces) {
    const Nanos shared = std::min(time.to, range.to) - std::max(time.from, range.from);
    if (shared > 0) bytes += size * static_cast<double>(shared) / static_cast<double>(time.to - time.from);
  }
  return bytes;
}

std::vector<ExportSize::Piece> ExportSize::read_pieces(TimeRange range) const {
  std::vector<Piece> pieces;
  TraceReader reader(trace_, {.ranges = {range}});
  while (const Event* event = reader.next()) {
    if (!range.holds(event->time)) continue;
    if (pieces.empty() || pieces.back().bytes >= kBytesPerPiece) pieces.push_back({{event->time, 0}});
    Piece& piece = pieces.back();
    piece.time.to = event->time + 1;
    piece.bytes += kBytesPerEvent;
    for (const Argument& argument : event->args) piece.bytes += kBytesPerArgument + argument.bytes.size();
  }
  return pieces;
}

// A chunk's events may crowd at one end of it, as they do around a long wait. So it reads more chunks until a range of
// twice the size touches none that is only estimated.
TimeRange ExportSize::propose(TimeRange middle, std::uint64_t bytes) const {
  std::vector<Piece> pieces = chunks_;
  for (TimeRange read{kNever, 0};;) {
    const TimeRange rough = fit(pieces, middle, 2 * bytes);
    const TimeRange before = read;
    for (const auto& [time, size] : chunks_) {
      if (time.from < rough.to && rough.from < time.to)
        read = {std::min(read.from, time.from), std::max(read.to, time.to)};
    }
    if (read == before) return fit(pieces, middle, bytes);
    pieces = read_pieces(read);
    std::ranges::copy_if(chunks_, std::back_inserter(pieces),
                         [&](const Piece& chunk) { return chunk.time.from < read.from || chunk.time.to > read.to; });
  }
}

TimeRange ExportSize::fit(const std::vector<Piece>& pieces, TimeRange middle, std::uint64_t bytes) const {
  const TimeRange span = trace_.span();
  const Nanos length = std::max<Nanos>(span.to - span.from, 0);
  Nanos step = kMicrosecond;
  while (length / step >= kMostSteps) step *= 10;
  const Nanos steps = length / step + 1;
  const Nanos first = std::clamp<Nanos>((middle.from - span.from) / step, 0, steps - 1);
  const Nanos in_middle = std::clamp<Nanos>((middle.to - span.from) / step, first, steps - 1) - first + 1;

  // The range grows from the start of the middle to its end, and then at both sides.
  const auto grown = [&](Nanos by) {
    return TimeRange{span.from + std::max<Nanos>(first - std::max<Nanos>(by - in_middle, 0), 0) * step,
                     span.from + std::min(first + by, steps) * step};
  };
  Nanos fits = 1;
  for (Nanos too_large = 2 * steps; too_large - fits > 1;) {
    const Nanos between = (fits + too_large) / 2;
    (bytes_in(pieces, grown(between)) <= static_cast<double>(bytes) ? fits : too_large) = between;
  }
  return grown(fits);
}

}  // namespace tacho
