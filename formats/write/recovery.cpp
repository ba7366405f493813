#include "formats/write/recovery.hpp"

#include <cerrno>

#include "formats/write/size_cap.hpp"
#include "formats/write/trace_file.hpp"
#include "platform/clock.hpp"
#include "platform/process.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

using Outcome = Recovered::Outcome;

template <class Condition>
bool await(Nanos timeout, const Condition& condition) {
  for (const Nanos deadline = monotonic_now() + timeout; !condition(); sleep_for(kMillisecond)) {
    if (monotonic_now() >= deadline) return false;
  }
  return true;
}

std::optional<FileHeader> read_file_header(const File& file) {
  std::array<std::uint8_t, FileHeader::kSize> bytes{};
  return FileHeader::decode(std::span(bytes).first(file.read_at(0, bytes)));
}

// Opens the path if it is this user's trace of this recording, and is at least as long as the buffer says.
File open_own_trace(const Path& path, const BufferHeader& header, File::Links links) {
  const std::optional<FileStatus> status = file_status(path.c_str(), links);
  if (!status || status->kind != FileStatus::Kind::regular || status->owner != effective_user()) return {};
  File file = File::open(path.c_str(), File::Access::read_write, links);
  const std::optional<FileStatus> opened = file.status();
  const std::optional<FileHeader> start = read_file_header(file);
  const bool matches = opened && opened->same_file(*status) && start && start->recording == header.recording &&
                       opened->size >= header.file.load().file_size;
  return matches ? std::move(file) : File();
}

// A snapshot or a rotated file has the same recording id, so the inode decides.
File find_trace(const BufferHeader& header, Path& path) {
  const Path recorded = path;
  const auto open_if_same = [&header](const Path& candidate) {
    const std::optional<FileStatus> status = file_status(candidate.c_str(), File::Links::refuse);
    return status && status->inode == header.file.load().inode ? open_own_trace(candidate, header, File::Links::refuse)
                                                               : File();
  };
  if (File file = open_if_same(recorded)) return file;
  Directory folder(Path::of(folder_in_path(recorded)).c_str());
  while (const char* name = folder.next()) {
    if (File file = open_if_same(path.assign(folder_in_path(recorded), name))) return file;
  }
  // Some file systems number their inodes anew at each mount.
  path = recorded;
  File file = open_own_trace(path, header, File::Links::refuse);
  return file && !buffer_of_trace(file).empty() ? std::move(file) : File();
}

void finish_trace(const Buffer& buffer, const char* given_trace, Recovered& result) {
  const BufferHeader& header = buffer.header();
  const FileProgress progress = header.file.load();
  const std::string_view recorded(header.trace_path.data(),
                                  strnlen(header.trace_path.data(), header.trace_path.size()));
  result.trace.assign(given_trace != nullptr ? given_trace : recorded);
  const File trace = given_trace != nullptr ? open_own_trace(result.trace, header, File::Links::follow)
                                            : find_trace(header, result.trace);
  result.outcome = Outcome::failed;
  if (!trace && given_trace != nullptr) {
    result.reason.assign("it is another user's, may not be written, or is shorter than its buffer says");
    return;
  }
  if (!trace && (recorded.empty() || (!file_status(Path::of(folder_in_path(recorded)).c_str()) && errno == ENOENT))) {
    // The folder may still exist inside the recorder's container, so keep the buffer for a day for a recovery there.
    const Anchor last = header.anchors[(header.anchor_count - 1) % BufferHeader::kAnchors].load();
    if (recorded.empty() || header.mounts == mount_namespace() || wall_now() - 86'400 * kSecond > last.wall)
      result.outcome = Outcome::discarded;
    result.reason.assign("it was recorded in another container; give tacho recover its path as it is seen from here");
    return;
  }

  Remainder remainder(buffer);
  const Ending ending = Ending::of_dead_process(buffer);
  if (!remainder.capture()) {
    result.reason.assign("there is no memory to encode its events");
    return;
  }
  result.events = remainder.events_after(trace ? progress : FileProgress{});
  if (!trace) {
    // save_trace() names a file only once it is complete. So if this name exists, an earlier recovery has finished it.
    result.trace = sibling_of(recorded, "recovered-", Hex{header.recording});
    if (file_status(result.trace.c_str()) || save_trace(buffer, remainder, ending, result.trace, result.reason)) {
      result.outcome = Outcome::finished;
    }
    return;
  }

  // An interrupted rotation may have marked the file as finished, so clear the mark first. The new bytes are synced
  // before the mark is set again, so that a finished file is complete even after a power failure.
  FileSink sink(trace, progress.file_size);
  if (trace.write_at(0, FileHeader{.recording = header.recording}.encode()) &&
      remainder.finish(progress, ending, sink) && trace.sync() && mark_finished(trace, header.recording, sink.size())) {
    remove_file(partial_for(result.trace, header.recording).c_str());
    result.outcome = Outcome::finished;
  } else {
    result.reason.assign(Errno{errno});
  }
}

}  // namespace

Recovered recover_buffer(const Path& buffer_path, Salvage salvage, const char* trace, Nanos timeout) {
  if (BufferFile::is_in_use(buffer_path.c_str())) return {.outcome = Outcome::running};
  Recovered result;
  const auto exists = [&] { return file_status(buffer_path.c_str(), File::Links::refuse).has_value(); };
  const std::optional<BufferFile> file = BufferFile::open(buffer_path.c_str(), effective_user(), result.reason);
  if (!file) {
    result.outcome = exists() ? Outcome::failed : Outcome::nothing_to_do;
  } else if (!await(timeout, [&] { return file->file().try_lock(File::Lock::recovery); })) {
    result.outcome = Outcome::failed;
    result.reason.assign("another process is recovering ", Quoted{buffer_path});
  } else if (!exists() || file->is_abandoned()) {
    remove_file(buffer_path.c_str());
  } else if (const std::optional<Buffer> buffer = file->buffer()) {
    // A recorder locks its file before it writes the signature, so a signed file without the lock is a dead one's.
    if (file->owner_alive()) return {.outcome = Outcome::running};
    salvage(*buffer);
    finish_trace(*buffer, trace, result);
    if (result.outcome == Outcome::finished) make_room_under_cap(buffer->header(), result.trace, 0);
    if (result.outcome != Outcome::failed) remove_file(buffer_path.c_str());
  } else if (file->file().status().value_or(FileStatus{}).size != 0 && !file->owner_alive()) {
    result.outcome = Outcome::failed;
    result.reason.assign(Quoted{buffer_path}, " needs the tacho command of another release");
  }
  return result;
}

void note_other_recorders(const Path& folder, BufferHeader& own) {
  const auto own_name = BufferFile::name_for(effective_user(), current_pid(), own.recording);
  const std::string_view prefix = own_name.view().substr(0, own_name.view().rfind('-') + 1);
  Directory entries(folder.c_str());
  while (const char* name = entries.next()) {
    if (!std::string_view(name).starts_with(prefix) || own_name.view() == name) continue;
    Message ignored;
    const std::optional<BufferFile> file =
        BufferFile::open(Path::of(folder, '/', name).c_str(), effective_user(), ignored);
    const std::optional<Buffer> other = file && file->owner_alive() ? file->buffer() : std::nullopt;
    if (other && other->header().process == own.process)
      other->header().has_other_recorder = own.has_other_recorder = 1;
  }
}

Path buffer_of_trace(const File& trace) {
  const std::optional<FileHeader> start = read_file_header(trace);
  const Mapping memory = Mapping::anonymous(kMaxAboutBytes);
  if (!start || start->length != 0 || !memory) return {};
  const auto header = ChunkHeader::decode(
      memory.bytes().first(trace.read_at(FileHeader::kSize, memory.bytes().first(ChunkHeader::kSize))));
  if (!header || header->kind != ChunkKind::about || header->payload_size > memory.size()) return {};

  const std::span<std::uint8_t> payload = memory.bytes().first(header->payload_size);
  for (ByteReader in(payload.first(trace.read_at(FileHeader::kSize + ChunkHeader::kSize, payload))); in.left() > 0;) {
    std::array<std::string_view, 2> record;
    for (std::uint64_t i = 0, strings = in.varint(in.left()); i < strings; ++i) {
      const std::string_view text = in.string();
      if (i < record.size()) record[i] = text;
    }
    // The trace may come from either system.
    const std::string_view name = record[1].substr(record[1].find_last_of("/\\") + 1);
    if (!BufferFile::is_name(name)) continue;
    if (record[0] == "host-buffer" && !kOnWindows) return Path::of(record[1]);
    if (record[0] != "buffer") continue;
    // A buffer that was copied from another machine is found in this one's folder.
    const char* folder = environment_variable("TACHO_BUFFER_DIR");
    const Path here = Path::of(folder != nullptr ? trim(folder) : default_buffer_folder().view(), '/', name);
    const Path recorded = Path::of(record[1]);
    return !file_status(recorded.c_str(), File::Links::refuse) && file_status(here.c_str(), File::Links::refuse)
               ? here
               : recorded;
  }
  return {};
}

bool snapshot_buffer(const BufferFile& file, const Path& path, Message& error) {
  const std::optional<Buffer> buffer = file.buffer();
  if (!buffer) {
    error.assign("its buffer is of another release, or has moved to private memory");
    return false;
  }
  const auto capture = [](Remainder& remainder, Ending& /*ending*/) { return remainder.capture_from_outside(); };
  return save_live_buffer(*buffer, capture, "", path, error);
}

bool save_buffer_image(std::span<std::uint8_t> image, const Ending& ending, const Path& path, Message& error) {
  const std::optional<Buffer> buffer = Buffer::in(image);
  if (!buffer) {
    error.assign("the buffer is incomplete, or of another release");
    return false;
  }
  Remainder remainder(*buffer);
  if (!remainder.capture()) {
    error.assign("there is no memory to encode the events");
    return false;
  }
  const bool crashed = buffer->header().crash_size != 0;
  return save_trace(*buffer, remainder, crashed ? Ending::of_dead_process(*buffer) : ending, path, error);
}

bool request_pause(const Buffer& buffer, bool paused, Nanos timeout) {
  buffer.header().pause_wanted = static_cast<std::uint32_t>(paused);
  return await(timeout, [&] { return buffer.header().paused == static_cast<std::uint32_t>(paused); });
}

}  // namespace tacho
