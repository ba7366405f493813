// The event types that ftrace, perf and ETW all give, as docs/format.md lists them.
#pragma once

#include <array>
#include "formats/site.hpp"

namespace tacho {

constexpr std::uint32_t kThreadSite = kOwnSite | kAboutThread;
constexpr FieldDescription kTid = {"tid"};

inline constexpr std::array kTidFields = {kTid};
inline constexpr std::array kKnownFields = {FieldDescription{"until"}};
inline constexpr std::array kOutFields = {kTid, FieldDescription{"cpu"},
                                          FieldDescription{"preempted", FieldType::boolean}};
inline constexpr std::array kInFields = {kTid, FieldDescription{"cpu"}, FieldDescription{"waited_ns"}};
inline constexpr std::array kTimesFields = {kTid, FieldDescription{"running_ns"}, FieldDescription{"waiting_ns"}};

constexpr SiteDescription kSwitchesKnownSite = {.flags = kOwnSite, .type = "switches_known", .fields = kKnownFields};
constexpr SiteDescription kLateSwitchesKnownSite = {
    .flags = kOwnSite, .type = "late_switches_known", .fields = kKnownFields};
constexpr SiteDescription kSwitchOutSite = {.flags = kThreadSite, .type = "switch_out", .fields = kOutFields};
constexpr SiteDescription kSwitchInSite = {.flags = kThreadSite, .type = "switch_in", .fields = kInFields};
// For a source that does not show how long the thread waited after its wake-up.
constexpr SiteDescription kBareSwitchInSite = {
    .flags = kThreadSite, .type = "switch_in", .fields = std::span(kInFields).first(2)};
constexpr SiteDescription kThreadStartSite = {.flags = kThreadSite, .type = "thread_start", .fields = kTidFields};
constexpr SiteDescription kThreadExitSite = {.flags = kThreadSite, .type = "thread_exit", .fields = kTidFields};
constexpr SiteDescription kThreadNameSite = {
    .flags = kThreadSite | kNamedByEvent, .type = "thread_name", .fields = kTidFields};
constexpr SiteDescription kThreadTimesSite = {.flags = kThreadSite, .type = "thread_times", .fields = kTimesFields};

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
