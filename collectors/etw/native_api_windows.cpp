// The implementation of Api that calls Windows.
#include "platform/windows.hpp"
// Must come after <windows.h>.
#include <evntcons.h>
#include <evntrace.h>
#include <tdh.h>

#include <bit>
#include <cstddef>

#include "collectors/etw/api.hpp"
#include "collectors/etw/consumer_windows.hpp"
#include "platform/clock.hpp"
#include "platform/mapping.hpp"
#include "platform/sync.hpp"

namespace tacho::etw {
namespace {

// MinGW's headers lack it.
constexpr ULONG kPidFilter = 0x80000004;
#ifdef EVENT_FILTER_TYPE_PID
static_assert(kPidFilter == EVENT_FILTER_TYPE_PID);
#endif

constexpr ULONG kPerformanceCounterClock = 1;

// What a session's calls take, with room for the longest names.
struct Properties {
  EVENT_TRACE_PROPERTIES head{};
  std::array<wchar_t, 1025> name{};
  std::array<wchar_t, 1025> file{};

  Properties() {
    head.Wnode.BufferSize = sizeof *this;
    head.LoggerNameOffset = offsetof(Properties, name);
    head.LogFileNameOffset = offsetof(Properties, file);
  }
};

std::array<wchar_t, sizeof(SessionName)> wide(const SessionName& name) {
  std::array<wchar_t, sizeof(SessionName)> letters{};
  std::ranges::copy(name.view(), letters.begin());
  return letters;
}

// An administrator's token has the right to profile, but does not enable it. While this object lives, the calling
// thread has a copy of the token that does, so the program's own tokens stay as they are.
class ProfilingPrivilege {
 public:
  ProfilingPrivilege();
  ProfilingPrivilege(const ProfilingPrivilege&) = delete;
  ProfilingPrivilege& operator=(const ProfilingPrivilege&) = delete;
  ~ProfilingPrivilege();

 private:
  File before_;
  bool changed_ = false;
};

ProfilingPrivilege::ProfilingPrivilege() {
  // LookupPrivilegeValue() would ask another process for this number.
  constexpr DWORD kSystemProfilePrivilege = 11;
  HANDLE handle = nullptr;
  if (OpenThreadToken(GetCurrentThread(), TOKEN_IMPERSONATE, TRUE, &handle) != 0) {
    before_ = own_handle(handle);
  } else if (GetLastError() != ERROR_NO_TOKEN) {
    return;
  }
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_DUPLICATE, &handle) == 0) return;
  const File process = own_handle(handle);
  if (DuplicateTokenEx(handle_of(process), TOKEN_IMPERSONATE | TOKEN_ADJUST_PRIVILEGES, nullptr, SecurityImpersonation,
                       TokenImpersonation, &handle) == 0)
    return;
  const File copy = own_handle(handle);
  TOKEN_PRIVILEGES wanted{1, {{{kSystemProfilePrivilege, 0}, SE_PRIVILEGE_ENABLED}}};
  AdjustTokenPrivileges(handle, FALSE, &wanted, 0, nullptr, nullptr);
  changed_ = SetThreadToken(nullptr, handle) != 0;
}

ProfilingPrivilege::~ProfilingPrivilege() {
  if (changed_) static_cast<void>(SetThreadToken(nullptr, before_ ? handle_of(before_) : nullptr));
}

template <class T>
Status set_information(Handle session, TRACE_INFO_CLASS what, std::span<const T> values) {
  const ProfilingPrivilege privilege;
  return TraceSetInformation(session, what, const_cast<T*>(values.data()), static_cast<ULONG>(values.size_bytes()));
}

// Most recordings need nothing of tdh.dll, so programs are not linked with it. This waits for the loader.
template <class Signature>
Signature* tdh_function(const char* name) {
  static std::atomic<HMODULE> library = nullptr;
  if (library == nullptr) library = LoadLibraryExW(L"tdh.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  if (library == nullptr) return nullptr;
  return reinterpret_cast<Signature*>(reinterpret_cast<void*>(GetProcAddress(library, name)));
}

// `call(ULONG& size)` fills the room, and changes its size to what was used.
template <class ApiCall>
Bytes filled(std::span<std::uint8_t> room, const ApiCall& call) {
  auto size = static_cast<ULONG>(room.size());
  if (room.empty() || call(size) != ERROR_SUCCESS) return {};
  return room.first(std::min<std::size_t>(size, room.size()));
}

std::uint64_t birth_of(HANDLE process) {
  std::array<FILETIME, 4> times{};
  if (GetProcessTimes(process, times.data(), &times[1], &times[2], &times[3]) == 0) return 0;
  return std::bit_cast<std::uint64_t>(times[0]);
}

class NativeApi final : public Api {
 public:
  bool is_real() override { return !is_under_wine(); }
  bool under_loader_lock() override { return other_threads_are_gone() || is_in_dll_main(); }

  Nanos now() override { return monotonic_now(); }
  std::int64_t ticks_per_second() override {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    return frequency.QuadPart;
  }
  void pause(Nanos duration) override { sleep_for(duration); }
  std::uint32_t cpus() override { return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS); }

  ProcessIdentity self() override { return {GetCurrentProcessId(), birth_of(GetCurrentProcess())}; }
  bool may_be_alive(const ProcessIdentity& process) override {
    const File handle = own_handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, process.pid));
    if (!handle) return GetLastError() != ERROR_INVALID_PARAMETER;
    const std::uint64_t born = birth_of(handle_of(handle));
    return (born == 0 || born == process.born) && WaitForSingleObject(handle_of(handle), 0) != WAIT_OBJECT_0;
  }
  std::optional<std::uint32_t> process_of(std::uint32_t tid) override {
    const File thread = own_handle(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid));
    DWORD status = 0;
    const bool alive = thread && GetExitCodeThread(handle_of(thread), &status) != 0 && status == STILL_ACTIVE;
    const DWORD pid = alive ? GetProcessIdOfThread(handle_of(thread)) : 0;
    return pid != 0 ? std::optional<std::uint32_t>(pid) : std::nullopt;
  }

  std::size_t list_sessions(std::span<ListedSession> into) override {
    constexpr ULONG kUsualLimit = 64;  // asking for more than the machine's limit is an error
    const Mapping memory = Mapping::anonymous(into.size() * (sizeof(Properties) + sizeof(void*)));
    if (!memory) return 0;
    auto* const sessions = reinterpret_cast<Properties*>(memory.data());
    auto* const pointers = reinterpret_cast<EVENT_TRACE_PROPERTIES**>(sessions + into.size());
    ULONG count = kUsualLimit;
    ULONG room = 0;
    ULONG status = ERROR_MORE_DATA;
    while (status == ERROR_MORE_DATA && room < std::min<std::size_t>(count, into.size())) {
      room = static_cast<ULONG>(std::min<std::size_t>(count, into.size()));
      for (ULONG i = 0; i < room; ++i) pointers[i] = &(new (sessions + i) Properties)->head;
      status = QueryAllTracesW(pointers, room, &count);
    }
    count = status == ERROR_SUCCESS || status == ERROR_MORE_DATA ? std::min(count, room) : 0;
    for (ULONG i = 0; i < count; ++i) {
      std::array<char, sizeof(SessionName)> name{};
      into[i] = {SessionName::of(to_utf8(sessions[i].name.data(), name)), sessions[i].head.Wnode.HistoricalContext};
    }
    return count;
  }

  Status start(const SessionName& name, const SessionShape& shape, Handle& session) override {
    Properties properties;
    EVENT_TRACE_PROPERTIES& head = properties.head;
    head.Wnode.Guid = std::bit_cast<GUID>(Guid::of_name(name));
    head.Wnode.Flags = WNODE_FLAG_TRACED_GUID;
    head.Wnode.ClientContext = kPerformanceCounterClock;
    head.LogFileNameOffset = 0;
    // Independent: when its buffers are full, other sessions still get their events.
    head.LogFileMode = EVENT_TRACE_REAL_TIME_MODE | EVENT_TRACE_INDEPENDENT_SESSION_MODE |
                       EVENT_TRACE_STOP_ON_HYBRID_SHUTDOWN |
                       (shape.kernel_flags != 0 ? EVENT_TRACE_SYSTEM_LOGGER_MODE : 0);
    head.EnableFlags = shape.kernel_flags;
    head.BufferSize = shape.buffer_kib;
    head.MinimumBuffers = shape.least_buffers;
    head.MaximumBuffers = shape.most_buffers;
    head.FlushTimer = 1;
    TRACEHANDLE handle = 0;
    const Status status = StartTraceW(&handle, wide(name).data(), &head);
    session = handle;
    return status;
  }
  Status control(const SessionName& name, Control control, Losses& losses) override {
    Properties properties;
    const Status status = ControlTraceW(0, wide(name).data(), &properties.head, static_cast<ULONG>(control));
    losses = {properties.head.EventsLost, properties.head.RealTimeBuffersLost + properties.head.LogBuffersLost};
    return status;
  }
  Status get_groups(Handle session, Groups& groups) override {
    return TraceQueryInformation(session, TraceSystemTraceEnableFlagsInfo, groups.masks.data(), sizeof groups.masks,
                                 nullptr);
  }
  Status set_groups(Handle session, const Groups& groups) override {
    return set_information<std::uint32_t>(session, TraceSystemTraceEnableFlagsInfo, groups.masks);
  }
  Status set_stacks(Handle session, std::span<const ClassicEvent> events) override {
    return set_information(session, TraceStackTracingInfo, events);
  }

  Bytes profile_sources(std::span<std::uint8_t> room) override {
    const ProfilingPrivilege privilege;
    return filled(room, [&](ULONG& size) {
      return TraceQueryInformation(0, TraceProfileSourceListInfo, room.data(), size, &size);
    });
  }
  Status get_interval(std::uint32_t source, std::uint32_t& interval) override {
    const ProfilingPrivilege privilege;
    TRACE_PROFILE_INTERVAL setting{source, 0};
    ULONG used = 0;
    const Status status = TraceQueryInformation(0, TraceSampledProfileIntervalInfo, &setting, sizeof setting, &used);
    interval = setting.Interval;
    return status;
  }
  Status set_interval(std::uint32_t source, std::uint32_t interval) override {
    const TRACE_PROFILE_INTERVAL setting{source, interval};
    return set_information(0, TraceSampledProfileIntervalInfo, std::span(&setting, 1));
  }
  Status set_sampled_sources(std::span<const std::uint32_t> sources) override {
    return set_information(0, TraceProfileSourceConfigInfo, sources);
  }

  Bytes installed_providers(std::span<std::uint8_t> room) override {
    auto* const enumerate = tdh_function<decltype(TdhEnumerateProviders)>("TdhEnumerateProviders");
    if (enumerate == nullptr) return {};
    return filled(
        room, [&](ULONG& size) { return enumerate(reinterpret_cast<PROVIDER_ENUMERATION_INFO*>(room.data()), &size); });
  }
  Bytes running_providers(std::span<std::uint8_t> room) override {
    return filled(room, [&](ULONG& size) {
      return EnumerateTraceGuidsEx(TraceGuidQueryList, nullptr, 0, room.data(), size, &size);
    });
  }
  Status enable(Handle session, const ProviderSettings& provider) override {
    const ULONG pid = provider.only_pid.value_or(0);
    EVENT_FILTER_DESCRIPTOR filter{reinterpret_cast<ULONGLONG>(&pid), sizeof pid, kPidFilter};
    ENABLE_TRACE_PARAMETERS parameters{};
    parameters.Version = ENABLE_TRACE_PARAMETERS_VERSION_2;
    parameters.EnableProperty = provider.stacks ? EVENT_ENABLE_PROPERTY_STACK_TRACE : 0;
    parameters.EnableFilterDesc = provider.only_pid ? &filter : nullptr;
    parameters.FilterDescCount = provider.only_pid ? 1 : 0;
    const auto guid = std::bit_cast<GUID>(provider.guid);
    return EnableTraceEx2(session, &guid, EVENT_CONTROL_CODE_ENABLE_PROVIDER, provider.level, provider.keywords, 0, 0,
                          &parameters);
  }
  void disable(Handle session, const Guid& provider) override {
    const auto guid = std::bit_cast<GUID>(provider);
    EnableTraceEx2(session, &guid, EVENT_CONTROL_CODE_DISABLE_PROVIDER, 0, 0, 0, 0, nullptr);
  }

  Status consume(const SessionName& name, Consumer& consumer) override {
    return start_consumer(wide(name).data(), consumer);
  }
  void close(Consumer& consumer) override { CloseTrace(consumer.handle); }
  Bytes describe(const EtwEvent& event, std::span<std::uint8_t> room) override {
    auto* const get = tdh_function<decltype(TdhGetEventInformation)>("TdhGetEventInformation");
    if (get == nullptr) return {};
    return filled(room, [&](ULONG& size) {
      return get(static_cast<EVENT_RECORD*>(const_cast<void*>(event.native)), 0, nullptr,
                 reinterpret_cast<TRACE_EVENT_INFO*>(room.data()), &size);
    });
  }
};

constinit NativeApi api;

}  // namespace

Api& native_api() { return api; }

}  // namespace tacho::etw
