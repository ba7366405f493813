#pragma once

namespace tacho {

// On Windows, whether the running handler of SIGABRT was called by abort(), and not by the program's own raise().
bool is_inside_abort();

}  // namespace tacho
