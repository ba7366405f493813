// Allocations by pool and by the scope that made them. Memory follows the number of live allocations.
#pragma once

#include <map>
#include <optional>

#include "formats/read/links.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

struct PoolUse {
  std::uint64_t allocations = 0;
  std::uint64_t bytes = 0;
  std::uint64_t live_bytes = 0;
};

struct PoolStats : PoolUse {
  std::uint64_t frees = 0;
  std::uint64_t unmatched_frees = 0;  // of what was not seen to be allocated
  std::uint64_t live_allocations = 0;
  std::uint64_t peak_bytes = 0;
  std::uint64_t left_by_earlier_groups = 0;
  Nanos peak_time = 0;
  bool live_is_known = true;                        // not where allocations or frees may be missing from the trace
  std::map<std::optional<NameId>, PoolUse> scopes;  // by the innermost
};

class Pools {
 public:
  // For an `alloc` or a `free`. Returns the live bytes of its pool in its process. An event that is not `counted`
  // changes only what is live.
  std::uint64_t add(const Event& event, bool counted);

  // After the last event of each group of recordings. What a group leaves live does not add to later peaks.
  void end_group(const TraceReader& reader);

  std::map<NameId, PoolStats> finish() { return std::move(pools_); }

 private:
  struct Allocation {
    std::uint64_t size = 0;
    PoolUse* scope = nullptr;
  };

  // What one pool holds in one process.
  struct Live {
    std::uint64_t bytes = 0;
    ByLink<Allocation> allocations;
  };

  ByLink<Live> in_process_;  // with no id
  std::map<NameId, PoolStats> pools_;
};

}  // namespace tacho
