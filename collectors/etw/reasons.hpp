// The messages that explain ETW's errors to the user.
#pragma once

#include "collectors/etw/api.hpp"

namespace tacho::etw {

constexpr std::string_view kWineHasNoEtw = "this is Wine, which has no working ETW";
constexpr std::string_view kNoStacks = "ETW gives no stack of the thread that asked for it";
constexpr std::string_view kNoSuchSource =
    "Windows has no such profile source on this machine; `wpr -pmcsources` lists them";

enum class ApiCall : std::uint8_t {
  start_kernel_session,
  start_session,
  open_session,
  set_groups,
  set_stacks,
  set_counters,
  enable_provider,
};

// Empty for a success.
Message explain(ApiCall call, Status status);
// Explains that the session which session_with_counters() found is using the counters.
Message explain_counters_in_use(std::string_view session);

}  // namespace tacho::etw
