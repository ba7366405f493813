#include "tools/web/survey.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/model/frames.hpp"
#include "analysis/model/scope_walker.hpp"

namespace tacho {
namespace {

constexpr Nanos kMostSteps = 1'000'000;

// In the export. Other kinds of event differ, but these make up most of a large trace.
constexpr std::uint64_t kEventBytes = 24;
constexpr std::uint64_t kArgumentBytes = 8;

std::uint64_t size_of(const Event& event) {
  std::uint64_t size = kEventBytes;
  for (const Argument& argument : event.args) size += kArgumentBytes + argument.bytes.size();
  return size;
}

// The durations of one kind of thing, by name.
class Durations {
 public:
  void add(const Scope& scope) {
    if (scope.name >= names_.size()) names_.resize(scope.name + std::size_t{1});
    Figures& figures = names_[scope.name];
    figures.sum += static_cast<double>(scope.duration);
    if (++figures.count == 1 || scope.duration > figures.longest) {
      figures.longest = scope.duration;
      figures.begin = scope.begin;
    }
  }

  [[nodiscard]] bool empty() const { return names_.empty(); }

  // The longest, after taking off this share of each name's mean.
  [[nodiscard]] Survey::Highlight worst(const Trace& trace, const char* kind, double share_of_mean) const {
    const auto worst = std::ranges::max_element(names_, {}, [&](const Figures& figures) {
      return figures.count == 0 ? -1
                                : static_cast<double>(figures.longest) - share_of_mean * figures.sum / figures.count;
    });
    return {kind, trace.label(static_cast<NameId>(worst - names_.begin())), worst->begin, worst->longest};
  }

 private:
  struct Figures {
    double count = 0;
    double sum = 0;
    Nanos longest = 0;
    Nanos begin = 0;
  };
  std::vector<Figures> names_;
};

// Calls `weigh(time, bytes)` for each event.
template <class Weigh>
class Surveyor : public ScopeVisitor {
 public:
  explicit Surveyor(Weigh weigh) : weigh_(weigh) {}

  std::uint32_t begin(const Event& event, std::uint32_t /*parent*/) override {
    weigh_(event.time, size_of(event));
    return 0;
  }

  void finished(const Thread& /*thread*/, const Scope& scope) override {
    weigh_(scope.begin + scope.duration, kEventBytes);
    scopes_.add(scope);
  }

  void loose(const LooseScope& span) override {
    if (span.finished && span.site->type == EventType::async_begin) spans_.add(span);
  }

  void other(const Event& event, const ThreadClock* /*clock*/) override { weigh_(event.time, size_of(event)); }
  void frame(const Frame& frame) override {
    if (frame.finished) frames_.add(frame);
  }

  [[nodiscard]] Survey::Highlight highlight(const Trace& trace) const {
    if (!frames_.empty()) return frames_.worst(trace, "frame", 0);
    if (!spans_.empty()) return spans_.worst(trace, "span", 1);
    return scopes_.empty() ? Survey::Highlight() : scopes_.worst(trace, "scope", 1);
  }

 private:
  Weigh weigh_;
  Durations frames_;
  Durations spans_;
  Durations scopes_;
};

}  // namespace

Survey::Survey(Trace& trace, TimeRange range) : from_(range.from) {
  const Nanos length = std::max<Nanos>(range.to - range.from, 0);
  while (length / step_ >= kMostSteps) step_ *= 10;
  sizes_.resize(static_cast<std::size_t>(length / step_) + 1);

  Surveyor surveyor([this](Nanos time, std::uint64_t bytes) { sizes_[step_of(time)] += bytes; });
  ScopeWalker(trace).walk(surveyor);
  highlight_ = surveyor.highlight(trace);
}

std::size_t Survey::step_of(Nanos time) const {
  return std::min(static_cast<std::size_t>((std::max(time, from_) - from_) / step_), sizes_.size() - 1);
}

std::uint64_t Survey::bytes() const { return std::accumulate(sizes_.begin(), sizes_.end(), std::uint64_t{0}); }

TimeRange Survey::propose(std::uint64_t bytes) const {
  std::size_t first = step_of(highlight_.begin);
  std::size_t last = first;
  std::uint64_t taken = sizes_[first];
  const auto take = [&](std::size_t& edge, std::size_t next) {
    if (next >= sizes_.size() || taken + sizes_[next] > bytes) return false;
    taken += sizes_[edge = next];
    return true;
  };
  const std::size_t end = step_of(highlight_.begin + highlight_.duration);
  while (last < end && take(last, last + 1)) {
  }
  for (bool grown = last == end; grown;) {
    grown = take(first, first - 1);
    grown = take(last, last + 1) || grown;
  }
  return {from_ + static_cast<Nanos>(first) * step_, from_ + static_cast<Nanos>(last + 1) * step_};
}

}  // namespace tacho
