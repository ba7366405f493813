// Every number by which `explain` judges, and by which `report` says what frames were bound by. docs/explain.md and
// docs/gpu.md have the same tables.
#pragma once

#include <algorithm>
#include <cstddef>

#include "formats/time.hpp"

namespace tacho::tolerance {

// An occurrence is compared with at least this many neighbours on each side, and with those of this many times its own
// duration, so that the requests which queued behind it do not become its baseline.
constexpr std::size_t kNeighbours = 25;
constexpr Nanos kNeighbourhoodDurations = 10;

// A hitch exceeds its neighbours by this share of their duration, by this many of their standard deviations, and by a
// time that someone could notice.
constexpr double kHitchShare = 0.2;
constexpr double kHitchDeviations = 4;
constexpr Nanos kLeastFrameHitch = 500 * kMicrosecond;
constexpr Nanos kLeastHitch = 10 * kMicrosecond;

// An excess that would be too small for a frame must also be this share of the largest, or every interrupt would count.
constexpr double kLeastShareOfWorst = 0.05;

// A phase is slower than the usual level by this factor, for two blocks of occurrences or more, and adds this share to
// the time of the whole series. Its frames must also take longer, idle time included, by the last share.
constexpr double kPhaseFactor = 1.3;
constexpr double kLeastPhaseShare = 0.03;
constexpr double kPacedPhaseShare = 0.1;

// A cause is listed if it has this share of the largest one's excess.
constexpr double kLeastCauseShare = 0.05;

// Work on another thread explains a wait if it lasted through this share of the wait's excess.
constexpr double kCoveredShare = 0.5;

// It must also have taken this share of that excess longer than it usually does.
constexpr double kUnusualShare = 0.33;

// And it must have ended this close to the end of the wait, not counting waits for a CPU. A sleeper has to be woken,
// which takes far longer than it takes a spinning thread to notice.
constexpr Nanos kWakeDelay = kMillisecond;
constexpr double kWakeDelayShare = 0.02;
constexpr Nanos kSpinDelay = 50 * kMicrosecond;
constexpr double kSpinDelayShare = 0.005;

// However short the wait is, neither delay may be more than this share of it.
constexpr double kMostDelayShare = 0.15;

// A thread that waits for a CPU may be yielding on purpose if it gets the CPU this often, and for less than this time
// on average. It may be spinning if this share of its running time is more than it usually needs.
constexpr Nanos kFewestYields = 3;
constexpr Nanos kYieldingTurn = 100 * kMicrosecond;
constexpr double kSpinningShare = 0.75;

// A scope that waits in many short intervals is polling, if the longest is less than this share of them all.
constexpr double kPollingShare = 0.33;

// A scope ran more often if its further calls, at their usual cost, make this share of its excess. Up to this much of
// each call's overhead is measured in the caller, and is moved to the callee.
constexpr double kMoreOftenShare = 0.33;
constexpr double kCallOverhead = 150;  // nanoseconds

// Shares of samples are given from this many on. A function is common to them if this share has it on the stack.
constexpr std::size_t kFewestSamples = 4;
constexpr double kCommonCallerShare = 0.7;

// A figure, such as a counter, stands out if it differs from the typical one by this share.
constexpr double kUnusualFigureShare = 0.5;

// Extra page faults are shown where, at these costs, they would make kLeastCauseShare of a cause. Many minor ones may
// be of the slow kind, which clears a huge page or needs the hypervisor.
constexpr Nanos kMajorFault = kMillisecond;
constexpr Nanos kMinorFault = 2 * kMicrosecond;
constexpr Nanos kSlowMinorFault = 20 * kMicrosecond;
constexpr double kManyFaults = 100;

// A pass can delay a wait that begins this many usual frames after it, unless its track has paused for this share of a
// frame since.
constexpr Nanos kFramesInFlight = 4;
constexpr double kBacklogPauseShare = 0.1;

// A track that is busy for this share of a frame is saturated. A thread that was running may as well have been working
// when a span ended, so for it the track must be busier still.
constexpr double kSaturatedShare = 0.9;
constexpr double kSaturatedShareForSpinner = 0.97;

// A frame is paced if this share of it is idle. A wait for a saturated track must have the same share.
constexpr double kPacingShare = 0.1;

// A frame that has missed the display lasts a whole number of its periods, give or take this share of one.
constexpr double kPaceErrorShare = 0.25;

// A sleep is a limiter's if the frames' durations scatter by less than this share of what their work does. Frames
// that keep to a clock scatter by less than the second share of their duration.
constexpr double kLimiterScatter = 0.33;
constexpr double kClockedScatter = 0.03;

}  // namespace tacho::tolerance

namespace tacho {

constexpr Nanos share_of(Nanos time, double share) { return static_cast<Nanos>(static_cast<double>(time) * share); }

// How long after some work has ended a wait for it may end. `slack` is how much sooner the wait may really have ended.
constexpr Nanos wait_end_delay(Nanos length, bool sleeps, Nanos slack = 0) {
  const Nanos usual = sleeps ? tolerance::kWakeDelay + share_of(length, tolerance::kWakeDelayShare)
                             : tolerance::kSpinDelay + share_of(length, tolerance::kSpinDelayShare);
  return std::min(usual + slack, share_of(length, tolerance::kMostDelayShare));
}

}  // namespace tacho
