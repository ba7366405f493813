#include "sdk/buffer/thread_names.hpp"

#include "collectors/common/tasks.hpp"

namespace tacho {

Unit refresh_thread_names(const Buffer& buffer, Pool& pool, Unit after, std::size_t most) {
  NameLookup names;
  Unit stream = after;
  for (; most > 0 && (stream = buffer.stream_after(stream)) != 0; --most) {
    // An encoder that has claimed the stream may free its slot. A claim is brief, so the name can wait for the next
    // round.
    if (!pool.claim(stream)) continue;
    StreamSlot& slot = *buffer.stream(stream);
    // An ending thread sets its last name itself. After that, its tid may belong to another thread.
    const auto is_alive = [&] {
      const Block* block = buffer.block(slot.first_block(buffer.header().chunks));
      return block != nullptr && block->next != Block::kLast;
    };
    if (buffer.is_stream(stream) && slot.tid != 0) {
      if (const ThreadName name = names.find(slot.tid); !name.empty() && is_alive()) slot.set_name(name);
    }
    pool.unclaim(stream);
  }
  return stream;
}

}  // namespace tacho
