#include "sdk/write/output.hpp"

#include <algorithm>
#include <cerrno>

#include "formats/write/size_cap.hpp"
#include "formats/write/trace_file.hpp"
#include "platform/clock.hpp"
#include "sdk/settings/trace_path.hpp"

namespace tacho {
namespace {

// At the end of the recording, a pipe that has accepted nothing for this long is abandoned.
constexpr Nanos kFinalTimeout = 2 * kSecond;

}  // namespace

void SharedDescriptor::close_if_still_ours() const {
  File file(number == 0 ? -1 : static_cast<int>(number));
  if (!file.status().value_or(FileStatus{}).same_file({.device = device, .inode = inode})) file.release();
}

TraceSink::TraceSink(const Settings& settings, Storage& storage, EventCount& progress)
    : settings_(settings), storage_(storage), buffer_(storage.buffer()), progress_(progress) {}

bool TraceSink::make_room(std::uint64_t bytes) const { return make_room_under_cap(buffer_.header(), path_, bytes); }

bool TraceSink::open(bool own_descriptors, Message& error) {
  own_descriptors_ = own_descriptors;
  keep_from_ = settings_.ring ? ~0ULL : 0;
  last_write_ = monotonic_now();
  about_room_ = Mapping::anonymous(kMaxAboutBytes);
  path_ = trace_path(settings_);
  stream_ = is_stream(path_);
  if (!stream_ && settings_.max_size != 0) {
    buffer_.header().max_size = settings_.max_size;
    name_in_path(family_of(settings_)).copy(buffer_.header().family.data(), buffer_.header().family.size());
  }

  // ENXIO means a named pipe with no reader yet, which is treated as a slow output.
  if (about_room_ && (stream_ ? usable() || errno == ENXIO : create_file())) {
    if (!stream_) publish_path();
    file_header_ = FileHeader{.recording = buffer_.header().recording}.encode();
    queued_.inode = identity_.inode;
    queue_ = {file_header_, about({})};
    // The program is waiting, so TACHO_MAX_SIZE is left for later: that lists the whole folder.
    if (stream_ || (has_room(file_, 0, 2 * about_size_ + page_size()) && write_queued(0))) return true;
    const ErrnoKept kept;
    remove_file(path_.c_str());
  }
  error.assign("cannot write the trace ", Quoted{path_}, ": ", Errno{errno});
  return false;
}

void TraceSink::publish_path() const {
  path_.view().copy(buffer_.header().trace_path.data(), buffer_.header().trace_path.size());
}

bool TraceSink::create_file() {
  adopt(create_trace(path_, settings_.file_mode));
  return static_cast<bool>(file_);
}

void TraceSink::adopt(File file) {
  if (!file) return;
  if (!own_descriptors_) file.renumber(first_discreet_descriptor());
  close();
  identity_ = file.status().value_or(FileStatus{});
  file_ = std::move(file);
  if (!own_descriptors_) shared_.store({file_.descriptor(), identity_.device, identity_.inode});
}

bool TraceSink::still_ours() const {
  return own_descriptors_ || file_.status().value_or(FileStatus{}).same_file(identity_);
}

void TraceSink::close() {
  const ErrnoKept kept;
  if (file_ && !still_ours()) file_.release();
  file_ = {};
}

bool TraceSink::usable() {
  if (file_ && still_ours()) return true;
  close();
  File file = File::open(path_.c_str(), stream_ ? File::Access::write : File::Access::read_write);
  if (!file) return false;
  errno = kReplaced;
  if (identity_.inode != 0 && !file.status().value_or(FileStatus{}).same_file(identity_)) return false;
  if (stream_ || file.try_lock(File::Lock::owner)) adopt(std::move(file));
  return static_cast<bool>(file_);
}

Bytes TraceSink::about(const Ending& ending) {
  about_version_ = buffer_.header().about_version;
  const Bytes chunk = make_about_chunk(
      buffer_, {written_.first_sequence, written_.next_sequence, ending, stream_ ? "" : storage_.path()},
      about_room_.bytes());
  about_size_ = chunk.size();
  return chunk;
}

// Room is always left for a last about chunk, which says what was lost.
bool TraceSink::has_room_for(std::size_t bytes) {
  if (stream_) return true;
  bytes += about_size_ + page_size();
  if (settings_.max_size != 0 && size_ + bytes > cap_checked_until_) {
    const std::uint64_t ahead = std::max<std::uint64_t>(bytes, settings_.max_size / 16);
    if (!make_room(ahead) && written_.first_sequence != written_.next_sequence) return false;
    cap_checked_until_ = size_ + ahead;
  }
  return has_room(file_, size_, bytes);
}

bool TraceSink::write(Bytes& bytes, Nanos timeout) {
  while (!bytes.empty()) {
    std::optional<std::size_t> written = bytes.size();
    if (stream_) {
      written = file_.write_some(bytes, timeout);
    } else if (!file_.write_at(size_, bytes)) {
      written.reset();
    }
    if (written == 0U) errno = EAGAIN;
    if (written.value_or(0) == 0) return false;
    bytes = bytes.subspan(*written);
    size_ += *written;
    last_write_ = monotonic_now();
  }
  return true;
}

bool TraceSink::write_queued(Nanos timeout) {
  if (!write(queue_[0], timeout) || !write(queue_[1], timeout)) return false;
  queued_.file_size = size_;
  written_ = queued_;
  buffer_.header().file.store(written_);
  if (!settings_.ring) keep_from_ = written_.history;
  progress_.advance();
  return true;
}

bool TraceSink::write_ending(const Ending& ending) {
  size_ = written_.file_size;
  Bytes last = about(ending);
  return write(last, 0);
}

bool TraceSink::mark_finished() { return tacho::mark_finished(file_, buffer_.header().recording, size_); }

// The next file gets its header before it takes the trace's name. The buffer then points to that file.
bool TraceSink::rotate() {
  const Path partial = partial_for(path_, buffer_.header().recording);
  remove_file(partial.c_str());
  File next = File::create(partial.c_str(), settings_.file_mode);
  if (!next || !next.try_lock(File::Lock::owner)) return false;

  FileProgress fresh = written_;
  fresh.first_sequence = fresh.next_sequence;
  fresh.inode = next.status().value_or(FileStatus{}).inode;
  FileSink sink(next);
  const AboutFile about{fresh.first_sequence, fresh.next_sequence, {}, storage_.path()};
  if (!sink.append(file_header_) || !sink.append(make_about_chunk(buffer_, about, about_room_.bytes())) ||
      !write_ending({"snapshot", monotonic_now(), "rotated"}) || !replace_trace(path_, identity_, partial)) {
    const ErrnoKept kept;
    remove_file(partial.c_str());
    size_ = written_.file_size;
    static_cast<void>(file_.resize(size_));
    return false;
  }

  publish_path();
  mark_finished();
  size_ = fresh.file_size = sink.size();
  cap_checked_until_ = 0;
  queued_ = written_ = fresh;
  buffer_.header().file.store(written_);
  adopt(std::move(next));
  return true;
}

bool TraceSink::queue_chunk(const ChunkHeader& chunk) {
  const bool has_events = written_.first_sequence != written_.next_sequence;
  const std::uint64_t most = buffer_.layout().max_trace_bytes;
  const bool too_long = !stream_ && most != 0 && has_events && size_ + chunk.chunk_size() + about_size_ > most;
  // If other live processes fill the cap, rotate, since that lets the current file be removed.
  if (too_long || !has_room_for(chunk.chunk_size())) {
    if (!(too_long || (errno == kOverCap && most != 0)) || !rotate() || !has_room_for(chunk.chunk_size())) return false;
  }
  const auto [first, second] = History(buffer_).at(written_.history, chunk.chunk_size());
  queue_ = {first, second};
  queued_.history += chunk.chunk_size();
  queued_.next_sequence = chunk.sequence + 1;
  return true;
}

// Leaves the queue empty if nothing is waiting.
bool TraceSink::queue_next(std::uint64_t goal) {
  // A ring's file gets nothing more until the end: a week of changes to the metadata would fill it.
  if (settings_.ring) return true;
  if (written_.history < goal) {
    const std::optional<ChunkHeader> chunk = History(buffer_).header_at(written_.history);
    errno = EFAULT;
    return chunk && queue_chunk(*chunk);
  }
  if (about_version_ == buffer_.header().about_version || monotonic_now() - last_about_ < kSecond / 2) return true;
  last_about_ = monotonic_now();
  const std::uint64_t most = buffer_.layout().max_trace_bytes;
  if (!stream_ && most != 0 && size_ + 2 * about_size_ > most && size_ > 4 * about_size_) return rotate();
  if (!has_room_for(about_size_)) return false;
  queue_[0] = about({});
  return true;
}

bool TraceSink::write_waiting(Nanos timeout) {
  const auto idle = [this] { return queue_[0].empty() && queue_[1].empty(); };
  const std::uint64_t goal = History(buffer_).end().head;
  const bool waiting =
      !idle() || (!settings_.ring && (written_.history < goal || about_version_ != buffer_.header().about_version));
  bool good = !waiting || usable();
  while (waiting && good && (!idle() || ((good = queue_next(goal)) && !idle()))) good = write_queued(timeout);
  error_ = good || errno == EAGAIN || errno == ENXIO ? 0 : errno;
  return good;
}

bool TraceSink::append(Bytes bytes) {
  // The last events are written even past TACHO_MAX_SIZE, which they can exceed only by a little.
  return bytes.empty() || ((has_room_for(bytes.size()) || errno == kOverCap) && write(bytes, kFinalTimeout));
}

void TraceSink::forget_unfinished_write() {
  if (stream_) return;
  queued_ = written_ = buffer_.header().file.load();
  queue_ = {};
  size_ = written_.file_size;
  // In the middle of a rotation, the buffer has moved on to the next file.
  if (written_.inode != identity_.inode) close();
  identity_.inode = written_.inode;
}

void TraceSink::finish(Remainder& remainder, const Ending& ending, Message& complaint) {
  // A ring has written nothing so far, so the timeout for its pipe starts now.
  if (settings_.ring) last_write_ = monotonic_now();
  bool good = write_waiting(0);
  while (!good && error_ == 0 && monotonic_now() - last_write_ < kFinalTimeout) {
    if (!file_) sleep_for(10 * kMillisecond);
    good = write_waiting(10 * kMillisecond);
  }
  if (good && usable() && remainder.finish(written_, ending, *this) && (stream_ || mark_finished())) {
    storage_.remove_file();
    return;
  }

  const int cause = error_ != 0 ? error_.load() : errno;
  const bool stalled = cause == EAGAIN || cause == ENXIO;
  const std::uint64_t unwritten = remainder.events_after(written_);
  const std::uint64_t lost = buffer_.header().lost += unwritten;
  const auto why = stalled ? Message::of("nothing reads it") : Message::of(Errno{cause});
  if (stream_ || (usable() && write_ending(ending) && mark_finished()) || storage_.path().empty()) {
    complaint.assign(lost, " events are missing from ", Quoted{path_}, ": ", why);
    storage_.remove_file();
  } else {
    buffer_.header().lost -= unwritten;
    complaint.assign("cannot finish ", Quoted{path_}, ": ", why, "; tacho recover may");
  }
}

}  // namespace tacho
