// What the HTML report takes from `tacho explain`.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "tools/text/report.hpp"

namespace tacho {

// The worst of those in the view's range and threads that stand out, or the worst alone if none does.
Explanations slowest_in(const ReportView& view);

}  // namespace tacho
