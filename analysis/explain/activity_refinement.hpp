// Corrects a breakdown's activities by evidence that belongs to no exact time: counted CPU time, throttling and stalls.
#pragma once

#include "analysis/explain/activity.hpp"

namespace tacho {

void refine_activities(const WindowTimeline& timeline, Breakdown& breakdown);

}  // namespace tacho
