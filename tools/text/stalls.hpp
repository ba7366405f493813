// Stalls as the commands show them.
#pragma once

#include <string>
#include <vector>

#include "analysis/summary/stall_rows.hpp"
#include "analysis/symbols/stall_stacks.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// The call and its object, such as "read() on a pipe" or "fdatasync() of /var/save". It is printable.
std::string show_wait(const Stall& stall);

// The first functions of the program's own, as "load < main". Empty if the stack has none.
std::string show_callers(const NamedStall& stall, std::size_t most);

// The members that say what the thread waited for, and from where.
void write_wait(JsonWriter& json, const NamedStall& stall);
// The members of write_wait(), and the thread, the scope and the times.
void write_stall(JsonWriter& json, const NamedStall& stall);

// For `tacho report`.
void print_stall_rows(Output& out, const Trace& trace, const StallRows& rows, std::size_t most);
void write_stall_rows(JsonWriter& json, const Trace& trace, const StallRows& rows);

// For `tacho info`: the stalls that a trace ends in, and the deadlocks among them.
void print_final_stalls(Output& out, const Trace& trace, const std::vector<Stall>& stalls);
void write_final_stalls(JsonWriter& json, const Trace& trace, const std::vector<Stall>& stalls);

}  // namespace tacho
