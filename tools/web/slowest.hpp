// What the HTML report takes from `tacho explain`.
#pragma once

#include "tools/explain/explanation.hpp"
#include "tools/output/report.hpp"

namespace tacho {

// The worst of those in the view's range and threads that stand out, or the worst alone if none does.
Explanations slowest_in(const ReportView& view);

}  // namespace tacho
