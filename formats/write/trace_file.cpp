#include "formats/write/trace_file.hpp"

#include <algorithm>
#include <cerrno>

#include "platform/clock.hpp"

namespace tacho {

Path next_numbered(std::string_view path, std::string_view prefix) {
  const auto start = FixedText<512>::of(name_in_path(stem_of(path)), '.', prefix);
  std::uint64_t highest = 0;
  Directory folder(Path::of(folder_in_path(path)).c_str());
  while (const char* entry = folder.next()) {
    const std::string_view name = entry;
    std::uint32_t number = 0;
    if (name.ends_with(kTraceExtension) && stem_of(name).starts_with(start) &&
        parse_number(stem_of(name).substr(start.view().size()), number)) {
      highest = std::max<std::uint64_t>(highest, number);
    }
  }
  // If the folder can be written but not listed, `highest` is still 0, so try numbers until one is free.
  for (;;) {
    const Path next = sibling_of(path, prefix, ++highest);
    if (next.overflowed() || !file_status(next.c_str(), File::Links::refuse)) return next;
  }
}

Path partial_for(std::string_view path, std::uint64_t recording) {
  return Path::of(folder_in_path(path), ".tacho-", Hex{recording}, ".partial");
}

bool set_aside(const Path& path) {
  for (;;) {
    const Path aside = next_numbered(path);
    errno = ENAMETOOLONG;
    if (!aside.overflowed() && rename_file(path.c_str(), aside.c_str())) return true;
    if (errno != EEXIST) return errno == ENOENT;
  }
}

bool has_room(const File& file, std::uint64_t size, std::uint64_t more) {
  if (size + more > file_size_limit()) {
    errno = EFBIG;
    return false;
  }
  const std::optional<DiskSpace> disk = file.disk_space();
  errno = ENOSPC;
  return !disk || disk->can_spare(more + page_size());
}

bool mark_finished(const File& file, std::uint64_t recording, std::uint64_t length) {
  return file.resize(length) && file.write_at(0, FileHeader{.recording = recording, .length = length}.encode());
}

bool FileSink::append(Bytes bytes) {
  if (bytes.empty()) return true;
  if (!has_room(file_, size_, bytes.size()) || !file_.write_at(size_, bytes)) return false;
  size_ += bytes.size();
  return true;
}

bool may_take_path(const Path& path, Message& error) {
  if (path.overflowed()) {
    error.assign(Quoted{path}, " is too long a path");
    return false;
  }
  if (const auto existing = file_status(path.c_str()); existing && existing->kind != FileStatus::Kind::regular) {
    error.assign(Quoted{path}, " is not a regular file");
    return false;
  }
  if (const File existing = File::open(path.c_str(), File::Access::read);
      existing.locked_by_another(File::Lock::owner)) {
    error.assign("a live process is recording to ", Quoted{path});
    return false;
  }
  return true;
}

bool put_in_place(const Path& partial, const Path& path) {
  while (!rename_file(partial.c_str(), path.c_str())) {
    if (errno != EEXIST || !set_aside(path)) return false;
  }
  return true;
}

bool save_trace(const Buffer& buffer, Remainder& remainder, const Ending& ending, const Path& path, Message& error) {
  if (!may_take_path(path, error)) return false;
  const Path partial = partial_for(path, static_cast<std::uint64_t>(wall_now()));
  const File file = File::create(partial.c_str(), buffer.header().file_mode & 0666);
  FileSink sink(file);
  if (file && remainder.write_trace(ending, sink) && mark_finished(file, buffer.header().recording, sink.size()) &&
      put_in_place(partial, path)) {
    return true;
  }

  const Message why = remainder.was_overtaken() ? Message::of("the recording overwrites its events too fast")
                                                : Message::of(Errno{errno});
  error.assign("cannot write ", Quoted{path}, ": ", why);
  if (file) remove_file(partial.c_str());
  return false;
}

}  // namespace tacho
