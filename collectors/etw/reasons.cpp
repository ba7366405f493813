#include "collectors/etw/reasons.hpp"

namespace tacho::etw {
namespace {

// Indexed by ApiCall.
constexpr std::array<std::string_view, 7> kFailures = {"the kernel's ETW session could not be started",
                                                       "an ETW session could not be started",
                                                       "the ETW session could not be read",
                                                       "Windows would not log these events",
                                                       "Windows would not walk stacks",
                                                       "Windows would not sample this counter",
                                                       "the provider could not be enabled"};

constexpr std::string_view kNotElevated = "ETW's kernel events need a process that runs as administrator";
constexpr std::string_view kMayNotProfile =
    "it needs the right to profile system performance (SeSystemProfilePrivilege)";

struct KnownFailure {
  ApiCall call;
  Status status;
  std::string_view reason;
};
constexpr std::array<KnownFailure, 9> kKnownFailures = {{
    {ApiCall::start_kernel_session, kAccessDenied, kNotElevated},
    {ApiCall::start_kernel_session, kPrivilegeNotHeld, kNotElevated},
    {ApiCall::start_kernel_session, kNoSystemResources,
     "Windows has no room for another kernel session (it allows 8); `logman query -ets` lists the sessions"},
    {ApiCall::start_session, kAccessDenied,
     "ETW needs a process that runs as administrator; for providers alone, the group Performance Log Users will do"},
    {ApiCall::start_session, kNoSystemResources,
     "Windows has no room for another ETW session; `logman query -ets` lists the sessions"},
    {ApiCall::set_groups, kPrivilegeNotHeld, kMayNotProfile},
    {ApiCall::set_counters, kPrivilegeNotHeld, kMayNotProfile},
    {ApiCall::enable_provider, kAccessDenied, "this user may not enable the provider"},
    {ApiCall::enable_provider, kNoSystemResources, "the provider is enabled in as many sessions as Windows allows"},
}};

}  // namespace

Message explain(ApiCall call, Status status) {
  if (status == kSuccess) return {};
  for (const KnownFailure& known : kKnownFailures) {
    if (known.call == call && known.status == status) return Message::of(known.reason);
  }
  return Message::of(kFailures[static_cast<std::size_t>(call)], " (Windows error ", status, ')');
}

Message explain_counters_in_use(std::string_view session) {
  return Message::of("the ETW session ", Quoted{session}, " has the machine's counters");
}

}  // namespace tacho::etw
