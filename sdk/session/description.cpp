#include "sdk/session/description.hpp"

#include "formats/write/about.hpp"
#include "platform/boot.hpp"
#include "platform/process.hpp"
#include "sdk/settings/metadata.hpp"

namespace tacho {
namespace {

// Enough for the records about the process, the clock and the sources, and for the notes.
constexpr std::size_t kFixedRecordBytes = 4096;

void write_sources(const Session& session, ByteWriter& out) {
  write_record(out, "source", "THREAD_TIMES", session.meter_plan ? 1 : 0,
               session.meter_plan ? "" : "TACHO_COLLECT leaves it out");
  if (session.meter_plan) session.meter_plan->describe(out);
  session.counting.describe(out);
  session.collectors.describe_switches(out);
}

void write_notes(const Session& session, ByteWriter& out) {
  if (const std::string_view why = session.clock.why_no_counter(); !why.empty()) {
    write_record(out, "note", Message::of("Events are stamped with the OS's clock, since ", why, "."));
  }
  if (session.timeline.counter_has_failed()) {
    write_record(out, "note",
                 "The CPU's counter differs between CPUs, went back or jumped, so later events are stamped with the "
                 "OS's clock.");
  }
  if (const std::string_view why = session.storage.why_private(); !why.empty()) {
    write_record(out, "note",
                 Message::of("The buffer is in private memory, so a kill loses the newest events: ", why, "."));
  }
  if (const std::uint64_t lost = session.lost_switch_records; lost != 0) {
    write_record(out, "note",
                 Message::of("The kernel dropped ", lost, " switch records. The time around them is unknown."));
  }
  if (const std::uint64_t lost = session.collected.lost(); lost != 0) {
    write_record(
        out, "note",
        Message::of(lost, " of the lost events are the OS's: kernel events, samples or counters that had no room."));
  }
}

// The program's metadata wins over the settings'.
void write_description(Session& session, const Metadata& from_program, const Metadata& from_settings) {
  BufferHeader& header = session.header();
  const std::uint64_t version = header.about_version + 1;
  const Findings* found = session.collectors.findings();
  const Bytes findings = found != nullptr ? found->records() : Bytes();
  const Bytes modules = module_records();
  const std::size_t needed = from_program.records().size() + from_settings.records().size() +
                             session.counting.description_size() + Triggers::kMaxDescriptionBytes + kFixedRecordBytes +
                             session.storage.outside_path().size();
  const std::size_t size = std::min(needed + findings.size() + modules.size(), BufferLayout::kAboutBytes);
  if (!session.storage.reserve((version & 1) == 0 ? Storage::kAbout0 : Storage::kAbout1, size)) return;

  ByteWriter out(session.buffer().about(version).first(size));
  const Anchor start = header.first_anchor.load();
  const bool counter = session.clock.uses_counter();
  write_record(out, "process", current_pid(), program_name(), host_name(), system_name());
  if (const auto boot = boot_id(); !boot.empty()) write_record(out, "boot", boot);
  write_record(out, "start", start.time, start.wall);
  write_record(out, "clock", counter ? "tsc" : "os", counter ? kCounterName : kOsClockName);
  write_record(out, "mode", session.settings.ring ? "ring" : "stream");
  if (!session.storage.outside_path().empty()) write_record(out, "host-buffer", session.storage.outside_path());
  write_sources(session, out);
  const bool findings_fit = needed + findings.size() <= size;
  const bool all_fit = needed + findings.size() + modules.size() == size;
  if (findings_fit) out.bytes(findings);
  if (all_fit) out.bytes(modules);
  if (!all_fit || (found != nullptr && found->overflowed())) {
    write_record(out, "note", "Some sources or modules are not listed, for want of room.");
  }
  write_notes(session, out);
  session.triggers.describe(out);
  if (from_program.overflowed() || from_settings.overflowed()) {
    write_record(out, "note", "Metadata past the limit of 248 KiB is left out.");
  }
  from_settings.for_each([&](std::string_view key, Bytes record) {
    if (!from_program.has(key)) out.bytes(record);
  });
  out.bytes(from_program.records());

  header.about_sizes[version & 1] = static_cast<std::uint32_t>(out.size());
  header.about_version = version;
}

}  // namespace

void publish_description(Session& session) {
  process_metadata.with_lock(
      [&] { write_description(session, process_metadata.from_program, process_metadata.from_settings); });
}

}  // namespace tacho
