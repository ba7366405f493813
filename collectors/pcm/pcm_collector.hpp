// Runs the Intel PCM tools that were asked for, and records what they print.
#pragma once

#include <array>
#include <optional>

#include "collectors/common/collector.hpp"
#include "collectors/pcm/helper_program.hpp"
#include "collectors/pcm/pcm_csv.hpp"

namespace tacho {

class PcmCollector final : public Collector {
 public:
  static Mapped<PcmCollector> start(CollectorContext& context) {
    return context.selection.pcm.any() ? Mapped<PcmCollector>::make(context) : Mapped<PcmCollector>();
  }
  explicit PcmCollector(CollectorContext& context);

  Nanos collect(bool force) override;
  void collect_last() override;
  void stop() override;

 private:
  // Picks, from all that a tool prints on standard error, the line that best says what is wrong.
  class ErrorSummary {
   public:
    void feed(std::string_view text);
    // The tool works after all, so any later line may replace the best one so far.
    void forget_rank() { rank_ = 0; }
    [[nodiscard]] bool is_serious() const { return rank_ > 1; }
    [[nodiscard]] std::string_view line() const { return best_; }

   private:
    FixedText<300> partial_;
    FixedText<300> best_;
    int rank_ = 0;
  };

  struct Run {
    enum class State : std::uint8_t { finished, queued, running };

    PcmTool tool{};
    State state = State::finished;
    bool flushes = true;
    bool keeps_watchdog = true;
    Nanos started = 0;
    Path program;
    HelperProgram helper;
    ErrorSummary errors;
    Mapped<PcmCsv> csv;
  };

  [[nodiscard]] std::string_view raw_events() const;
  [[nodiscard]] Message conflict_of(PcmTool tool, bool core_is_taken) const;
  template <class... Parts>
  void report(const Run& run, const Parts&... reason);
  void launch(Run& run);
  void read(Run& run);
  void poll_tool(Run& run);
  void explain(Run& run, const HelperProgram::Ending& ending);
  void note_omissions(const Run& run);

  EventSink& sink_;
  Findings& findings_;
  const PcmSelection& selection_;
  Mapping environment_ = copy_environment();
  Nanos next_ = 0;
  std::array<Run, kPcmTools.size()> runs_;
  std::array<char, 64 << 10> buffer_;
};

}  // namespace tacho
