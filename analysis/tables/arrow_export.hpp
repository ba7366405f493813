// Hands batches over through Arrow's C data interface, without copying them.
#pragma once

#include "analysis/tables/batches.hpp"

struct ArrowArray;
struct ArrowSchema;

namespace tacho {

// The receiver releases each.
void export_schema(const std::vector<ColumnName>& columns, ArrowSchema& out);
void export_batch(const std::shared_ptr<const Batch>& batch, ArrowArray& out);

}  // namespace tacho
