// Decides which scope an end belongs to, where the hot path has not found it to be the innermost recorded one.
//
// The end of a block ends the scope that the block began. Scopes that are still open inside it have had their ends
// skipped, by longjmp() for example, and are closed without a duration. TRACE_END ends the innermost scope unless that
// belongs to a block. Any thread may call these functions, and a signal handler too.
#pragma once

#include <tacho/tacho.h>

#include <cstdint>

namespace tacho {

void end_block_scope(tacho_detail_scope& scope) noexcept;

// Ends a scope for TRACE_END. `stack` is the caller's stack pointer.
void end_manual_scope(std::uintptr_t stack) noexcept;

}  // namespace tacho
