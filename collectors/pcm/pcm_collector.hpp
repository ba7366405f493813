// Runs the Intel PCM tools that were asked for, and records what they print. It is large: make it with Mapped.
#pragma once

#include <array>
#include <optional>

#include "collectors/common/findings.hpp"
#include "collectors/pcm/helper_program.hpp"
#include "collectors/pcm/pcm_csv.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class PcmCollector {
 public:
  // `selection` must outlive it. With `core_is_taken`, nothing runs that would program the cores' counters.
  PcmCollector(EventSink& sink, Findings& findings, const PcmSelection& selection, bool core_is_taken);

  // Returns when to call it again.
  Nanos collect(bool now_or_never);
  void collect_last();
  void stop();

 private:
  // Picks, from all that a tool prints on standard error, the line that best says what is wrong.
  class Complaint {
   public:
    void feed(std::string_view text);
    // What it has said so far did not keep it from working.
    void discount() { weight_ = 0; }
    [[nodiscard]] bool is_grave() const { return weight_ > 1; }
    [[nodiscard]] std::string_view line() const { return best_; }

   private:
    FixedText<300> partial_;
    FixedText<300> best_;
    int weight_ = 0;
  };

  struct Run {
    enum class State : std::uint8_t { over, queued, running };

    PcmTool tool{};
    State state = State::over;
    bool flushes = true;
    Nanos started = 0;
    Path program;
    HelperProgram helper;
    Complaint complaint;
    Mapped<PcmCsv> csv;
  };

  [[nodiscard]] std::string_view raw_events() const;
  [[nodiscard]] Message conflict_of(PcmTool tool, bool core_is_taken) const;
  template <class... Parts>
  void say(const Run& run, const Parts&... reason);
  void launch(Run& run);
  void read(Run& run);
  void attend(Run& run);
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
