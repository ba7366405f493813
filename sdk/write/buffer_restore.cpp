#include "sdk/write/buffer_restore.hpp"

#include <algorithm>

#include "sdk/session/runtime.hpp"

namespace tacho {
namespace {

constexpr Nanos kVisitorsTimeout = 100 * kMillisecond;

// A thread that was preempted in the middle of a record may have finished it in the old file, after the copy was made.
// It writes no second one until the move is over.
void copy_late_records(const Buffer& old, const Buffer& moved) {
  for (Unit stream = moved.stream_after(0); stream != 0; stream = moved.stream_after(stream)) {
    const StreamSlot& slot = *moved.stream(stream);
    Unit unit = slot.first_block(moved.header().chunks);
    while (unit != Block::kLast && moved.block(unit)->next != 0) unit = moved.block(unit)->next;
    if (unit == Block::kLast) continue;

    Block& block = *moved.block(unit);
    const Block::State copied{block.state};
    const Block::State latest{old.block(unit)->state};
    if (latest.used() <= copied.used()) continue;
    const Word* const words = old.block(unit)->words();
    std::copy(words + copied.used(), words + latest.used(), block.words() + copied.used());
    block.state = latest.bits;
  }
}

}  // namespace

void restore_deleted_buffer(Session& session) {
  if (!session.storage.file_was_deleted()) return;
  session.moving = true;
  send_threads_to_slow_path();
  // Without a writer thread, the caller holds a Session::Visit itself.
  const std::uint32_t own_visits = session.writer.has_thread() ? 0 : 1;
  Timeout waiting(kVisitorsTimeout);
  do {
    sleep_for(kMillisecond);
  } while (session.visitors != own_visits && !waiting.expired());

  if (session.visitors == own_visits) {
    const Mapping old = session.storage.move_to_new_file();
    if (const std::optional<Buffer> buffer = Buffer::in(old.bytes())) {
      copy_late_records(*buffer, session.buffer());
      // The old file may only have been renamed. Mark it, so that nobody recovers it as a dead process's buffer.
      buffer->header().useless = 1;
    }
  }
  session.moving = false;
}

}  // namespace tacho
