// Checks the constants and layouts of the portable files against Windows' headers. It generates no code.
#include "platform/windows.hpp"
// Must come after <windows.h>.
#include <evntcons.h>
#include <evntrace.h>
#include <tdh.h>

#include <cstddef>

#include "collectors/etw/api.hpp"
#include "collectors/etw/description.hpp"
#include "collectors/etw/flags.hpp"
#include "collectors/etw/installed_providers.hpp"
#include "collectors/etw/profile_sources.hpp"

namespace tacho::etw {
namespace {

static_assert(kSuccess == ERROR_SUCCESS && kAccessDenied == ERROR_ACCESS_DENIED);
static_assert(kNotEnoughMemory == ERROR_NOT_ENOUGH_MEMORY && kPrivilegeNotHeld == ERROR_PRIVILEGE_NOT_HELD);
static_assert(kNoSystemResources == ERROR_NO_SYSTEM_RESOURCES && kNoSuchSession == ERROR_WMI_INSTANCE_NOT_FOUND);
static_assert(static_cast<ULONG>(Api::Control::query) == EVENT_TRACE_CONTROL_QUERY);
static_assert(static_cast<ULONG>(Api::Control::stop) == EVENT_TRACE_CONTROL_STOP);
static_assert(static_cast<ULONG>(Api::Control::flush) == EVENT_TRACE_CONTROL_FLUSH);
static_assert(EtwHeader::kStringOnly == EVENT_HEADER_FLAG_STRING_ONLY &&
              EtwHeader::kWpp == EVENT_HEADER_FLAG_TRACE_MESSAGE);
static_assert(EtwHeader::kNarrow == EVENT_HEADER_FLAG_32_BIT_HEADER);
static_assert(EtwHeader::kClassic == EVENT_HEADER_FLAG_CLASSIC_HEADER);
static_assert(sizeof(Guid) == sizeof(GUID) && sizeof(ClassicEvent) == sizeof(CLASSIC_EVENT_ID));
static_assert(offsetof(ClassicEvent, opcode) == offsetof(CLASSIC_EVENT_ID, Type));

static_assert(kProcessGroup == EVENT_TRACE_FLAG_PROCESS && kThreadGroup == EVENT_TRACE_FLAG_THREAD);
static_assert(kSwitchGroup == EVENT_TRACE_FLAG_CSWITCH && kReadyGroup == EVENT_TRACE_FLAG_DISPATCHER);
static_assert(kNoConfigurationGroup == EVENT_TRACE_FLAG_NO_SYSCONFIG);
constexpr std::array<std::pair<std::string_view, std::uint32_t>, 20> kEnableFlags = {{
    {"LOADER", EVENT_TRACE_FLAG_IMAGE_LOAD},
    {"PROFILE", EVENT_TRACE_FLAG_PROFILE},
    {"DPC", EVENT_TRACE_FLAG_DPC},
    {"INTERRUPT", EVENT_TRACE_FLAG_INTERRUPT},
    {"SYSCALL", EVENT_TRACE_FLAG_SYSTEMCALL},
    {"ALPC", EVENT_TRACE_FLAG_ALPC},
    {"PERF_COUNTER", EVENT_TRACE_FLAG_PROCESS_COUNTERS},
    {"DISK_IO", EVENT_TRACE_FLAG_DISK_IO},
    {"DISK_IO_INIT", EVENT_TRACE_FLAG_DISK_IO_INIT},
    {"FILE_IO", EVENT_TRACE_FLAG_FILE_IO},
    {"FILE_IO_INIT", EVENT_TRACE_FLAG_FILE_IO_INIT},
    {"HARD_FAULTS", EVENT_TRACE_FLAG_MEMORY_HARD_FAULTS},
    {"FILENAME", EVENT_TRACE_FLAG_DISK_FILE_IO},
    {"SPLIT_IO", EVENT_TRACE_FLAG_SPLIT_IO},
    {"REGISTRY", EVENT_TRACE_FLAG_REGISTRY},
    {"DRIVERS", EVENT_TRACE_FLAG_DRIVER},
    {"NETWORKTRACE", EVENT_TRACE_FLAG_NETWORK_TCPIP},
    {"VIRT_ALLOC", EVENT_TRACE_FLAG_VIRTUAL_ALLOC},
    {"ALL_FAULTS", EVENT_TRACE_FLAG_MEMORY_PAGE_FAULTS},
    {"VAMAP", EVENT_TRACE_FLAG_VAMAP},
}};
static_assert(std::ranges::all_of(kEnableFlags, [](const auto& flag) {
  return kWindowsFlags[index_of_flag(flag.first)].groups[0] == flag.second;
}));

static_assert(tdh::kSourceAt == offsetof(TRACE_EVENT_INFO, DecodingSource) && tdh::kFromMof == DecodingSourceWbem);
static_assert(tdh::kProviderNameAt == offsetof(TRACE_EVENT_INFO, ProviderNameOffset));
static_assert(tdh::kTaskNameAt == offsetof(TRACE_EVENT_INFO, TaskNameOffset));
static_assert(tdh::kOpcodeNameAt == offsetof(TRACE_EVENT_INFO, OpcodeNameOffset));
static_assert(tdh::kEventNameAt == offsetof(TRACE_EVENT_INFO, ActivityIDNameOffset));  // a union's other name
static_assert(tdh::kTopLevelCountAt == offsetof(TRACE_EVENT_INFO, TopLevelPropertyCount));
static_assert(tdh::kPropertiesAt == offsetof(TRACE_EVENT_INFO, EventPropertyInfoArray));
static_assert(sizeof(tdh::Property) == sizeof(EVENT_PROPERTY_INFO));
static_assert(offsetof(tdh::Property, in_type) == offsetof(EVENT_PROPERTY_INFO, nonStructType));
static_assert(offsetof(tdh::Property, count) == offsetof(EVENT_PROPERTY_INFO, count));
static_assert(offsetof(tdh::Property, length) == offsetof(EVENT_PROPERTY_INFO, length));
static_assert(+tdh::Property::kStruct == +PropertyStruct && +tdh::Property::kLengthInField == +PropertyParamLength);
static_assert(+tdh::Property::kCountInField == +PropertyParamCount);
static_assert(+tdh::Property::kFixedLength == +PropertyParamFixedLength);
static_assert(ProfileSource::kNameAt == offsetof(PROFILE_SOURCE_INFO, Description));
static_assert(InstalledProvider::kFirstAt == offsetof(PROVIDER_ENUMERATION_INFO, TraceProviderInfoArray));
static_assert(InstalledProvider::kSize == sizeof(TRACE_PROVIDER_INFO));

}  // namespace
}  // namespace tacho::etw
