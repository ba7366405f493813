// On Windows, a thread's CPU time is the only total that it can read.
#include "collectors/common/own_totals.hpp"

namespace tacho {

bool read_thread_usage(ThreadUsage& /*into*/) { return false; }
Nanos scheduler_tick() { return 16 * kMillisecond; }

std::optional<Nanos> WaitingTimeReader::read(const ThreadUsage& /*usage*/) { return std::nullopt; }
void WaitingTimeReader::close() { opens_ = slot_ = ticket_ = 0; }
void WaitingTimeReader::close_all() {}
void WaitingTimeReader::prepare_descriptor_table() {}

}  // namespace tacho
