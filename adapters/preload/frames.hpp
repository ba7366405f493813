// Marks a frame of the series `present` after each call that shows one. The time inside that call is idle.
#pragma once

namespace tacho::preload {

// Returns whether end_present() must follow. It is false for a present call inside another, as GLX's is inside SDL's.
bool begin_present();
void end_present();

template <class Present>
auto present_frame(const Present& present) {
  const bool is_recorded = begin_present();
  const auto result = present();
  if (is_recorded) end_present();
  return result;
}

}  // namespace tacho::preload
