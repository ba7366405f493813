// The event types that ftrace, perf and ETW all give, as docs/format.md lists them.
#pragma once

#include "collectors/common/thread_sites.hpp"

namespace tacho {

inline constexpr std::array kKernelFields = {kTid, FieldDescription{"cpu"}, FieldDescription{"owner"},
                                             FieldDescription{"comm", FieldType::string},
                                             FieldDescription{"record", FieldType::binary}};
inline constexpr std::array kSampleFields = {
    kTid, FieldDescription{"cpu"}, FieldDescription{"in_kernel", FieldType::boolean}, FieldDescription{"period"},
    FieldDescription{"addresses", FieldType::binary}};
inline constexpr std::array kWakeFields = {kTid, FieldDescription{"cpu"}, FieldDescription{"waker_tid"},
                                           FieldDescription{"waker", FieldType::string}};
inline constexpr std::array kReasonFields = {kTid, FieldDescription{"next_tid"},
                                             FieldDescription{"state", FieldType::string},
                                             FieldDescription{"next", FieldType::string}};

constexpr SiteDescription kWakeUpSite = {.flags = kThreadSite, .type = "wake_up", .fields = kWakeFields};
constexpr SiteDescription kSwitchReasonSite = {.flags = kThreadSite, .type = "switch_reason", .fields = kReasonFields};

}  // namespace tacho
