// A bar on standard error, if that is a terminal and the work takes long enough to need one.
#pragma once

#include <chrono>

namespace tacho {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  void show(double share);

  // Erases the bar. It is not shown again.
  void hide();

 private:
  std::chrono::steady_clock::time_point due_;
  bool wanted_;
  bool drawn_ = false;
};

}  // namespace tacho
