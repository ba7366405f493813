#include "tools/output/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "tools/system/host.hpp"

namespace tacho {
namespace {

constexpr std::chrono::milliseconds kFirstAfter(500);
constexpr std::chrono::milliseconds kPeriod(100);
constexpr int kBarWidth = 30;
constexpr int kLineWidth = kBarWidth + 16;

}  // namespace

ProgressBar::ProgressBar()
    : due_(std::chrono::steady_clock::now() + kFirstAfter), wanted_(is_terminal(kStandardError)) {}

void ProgressBar::show(double share) {
  if (!wanted_ || std::chrono::steady_clock::now() < due_) return;
  due_ = std::chrono::steady_clock::now() + kPeriod;
  share = std::clamp(share, 0.0, 1.0);
  const std::string done(static_cast<std::size_t>(share * kBarWidth), '#');
  std::fputs(fmt::format("\rReading [{:<{}}] {:3.0f}%", done, kBarWidth, share * 100).c_str(), stderr);
  drawn_ = true;
}

void ProgressBar::hide() {
  if (drawn_) std::fputs(fmt::format("\r{:{}}\r", "", kLineWidth).c_str(), stderr);
  wanted_ = drawn_ = false;
}

}  // namespace tacho
