#include "collectors/etw/consumer_windows.hpp"

#include <bit>
#include <cstddef>

namespace tacho::etw {
namespace {

// MinGW's headers lack these.
constexpr USHORT kSchemaItem = 0xb;
constexpr USHORT kTraitsItem = 0xc;
#ifdef EVENT_HEADER_EXT_TYPE_PROV_TRAITS
static_assert(kSchemaItem == EVENT_HEADER_EXT_TYPE_EVENT_SCHEMA_TL && kTraitsItem == EVENT_HEADER_EXT_TYPE_PROV_TRAITS);
#endif

void WINAPI on_event(EVENT_RECORD* record) { static_cast<Consumer*>(record->UserContext)->deliver(event_of(*record)); }

// The module is never unloaded once it records, so the thread may outlive the recording.
DWORD WINAPI run_consumer(void* argument) {
  become(OwnThread::etw);
  auto* consumer = static_cast<Consumer*>(argument);
  if (TRACEHANDLE handle = consumer->handle; consumer->begin()) ProcessTrace(&handle, 1, nullptr, nullptr);
  consumer->end();
  return 0;
}

}  // namespace

EtwEvent event_of(const EVENT_RECORD& record) {
  const EVENT_HEADER& from = record.EventHeader;
  const bool many_cpus = (from.Flags & EVENT_HEADER_FLAG_PROCESSOR_INDEX) != 0;
  const ETW_BUFFER_CONTEXT& buffer = record.BufferContext;
  EtwEvent event{.header = {.ticks = from.TimeStamp.QuadPart,
                            .provider = std::bit_cast<Guid>(from.ProviderId),
                            .activity = std::bit_cast<Guid>(from.ActivityId),
                            .keywords = from.EventDescriptor.Keyword,
                            .pid = from.ProcessId,
                            .tid = from.ThreadId,
                            .id = from.EventDescriptor.Id,
                            .cpu = many_cpus ? buffer.ProcessorIndex : USHORT{buffer.ProcessorNumber},
                            .flags = from.Flags,
                            .version = from.EventDescriptor.Version,
                            .opcode = from.EventDescriptor.Opcode,
                            .level = from.EventDescriptor.Level},
                 .payload = {static_cast<const std::uint8_t*>(record.UserData), record.UserDataLength},
                 .native = &record};
  for (const EVENT_HEADER_EXTENDED_DATA_ITEM& item : std::span(record.ExtendedData, record.ExtendedDataCount)) {
    const Bytes bytes(reinterpret_cast<const std::uint8_t*>(item.DataPtr), item.DataSize);
    if (item.ExtType == kSchemaItem) event.schema = bytes;
    if (item.ExtType == kTraitsItem) event.traits = bytes;
    if (item.ExtType == EVENT_HEADER_EXT_TYPE_STACK_TRACE32 || item.ExtType == EVENT_HEADER_EXT_TYPE_STACK_TRACE64) {
      event.stack = bytes.subspan(std::min(bytes.size(), offsetof(EVENT_EXTENDED_ITEM_STACK_TRACE64, Address)));
      event.frame_size = item.ExtType == EVENT_HEADER_EXT_TYPE_STACK_TRACE32 ? 4 : 8;
    }
  }
  return event;
}

Status start_consumer(wchar_t* session_name, Consumer& consumer) {
  EVENT_TRACE_LOGFILEW session{};
  session.LoggerName = session_name;
  session.ProcessTraceMode =
      PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD | PROCESS_TRACE_MODE_RAW_TIMESTAMP;
  session.EventRecordCallback = on_event;
  session.Context = &consumer;
  consumer.handle = OpenTraceW(&session);
  if (consumer.handle == INVALID_PROCESSTRACE_HANDLE) return std::max<Status>(GetLastError(), ERROR_INVALID_FUNCTION);
  const File thread = own_handle(start_own_thread(run_consumer, &consumer));
  if (!thread) {
    CloseTrace(consumer.handle);
    return kNotEnoughMemory;
  }
  consumer.tid = GetThreadId(handle_of(thread));
  return kSuccess;
}

}  // namespace tacho::etw
