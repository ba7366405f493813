#include "sdk/buffer/stream_writer.hpp"

#include <algorithm>
#include <bit>
#include <new>

#include "platform/clock.hpp"

namespace tacho {
namespace {

// Block sizes, in units.
constexpr std::size_t kLargestBlock = 256;
constexpr std::size_t kLargestBlockAmongMany = 64;

// An idle thread keeps its block. So only the first few threads get the largest blocks, and once open blocks
// take a third of the pool, new ones shrink with the number of threads, so that thousands still fit.
std::size_t largest_block(const StreamContext& context) {
  const std::size_t pool = context.pool.units();
  const std::size_t open = context.open_units;
  const std::size_t share = open < pool / 3 ? pool / 12 : pool / (8 * context.streams + 8);
  const std::size_t most = std::min<std::size_t>(open < pool / 10 ? kLargestBlock : kLargestBlockAmongMany,
                                                 context.buffer.layout().chunk_bytes / kUnitBytes);
  return std::bit_floor(std::max<std::size_t>(std::min(share, most), 1));
}

}  // namespace

Unit StreamWriter::allocate(StreamContext& context, std::size_t words, Pool::Need need, std::uint32_t depth) {
  constexpr std::uint32_t kHolders = 2;  // the thread and an encoder
  constexpr std::size_t kSmallestPage = 4096;
  if (need == Pool::Need::ordinary && context.compressor.has_too_much_sealed()) return 0;

  // A block that filled quickly is followed by a larger one, and one that took long by a smaller.
  const Nanos now = monotonic_now();
  const Nanos lasted = now - block_taken_;
  std::size_t wanted = lasted < 100 * kMillisecond ? 4 * wanted_units_ : wanted_units_ / (lasted < kSecond ? 1 : 2);
  const std::size_t largest = largest_block(context);
  wanted = std::clamp<std::size_t>(wanted, 1, largest);
  // A block from the reserve is no larger than the block that the stream is about to release.
  if (need == Pool::Need::urgent && is_open())
    wanted = std::min<std::size_t>(wanted, context.buffer.block(block_)->units);

  const std::size_t least = Pool::run_for(round_up(sizeof(Block) + words * sizeof(Word), kUnitBytes) / kUnitBytes);
  for (std::size_t units = std::max(wanted, least); units >= least; units /= 2) {
    const Unit unit = context.pool.allocate(units, need);
    if (unit == 0) continue;
    new (context.buffer.block(unit))
        Block{Block::State{}.after(0, depth).bits, 0, 0, static_cast<std::uint32_t>(units), kHolders, now};
    // A store that misses the TLB takes as long as ten scopes. Touching every page now lets the misses overlap, and
    // delays only one event.
    const std::span<std::uint8_t> bytes = context.buffer.units(unit, units);
    for (std::size_t at = kSmallestPage; at < bytes.size(); at += kSmallestPage)
      static_cast<volatile std::uint8_t&>(bytes[at]) = 0;
    context.open_units += units;
    oversized_ = units > largest;
    wanted_units_ = wanted;
    block_taken_ = now;
    return unit;
  }
  return 0;
}

bool StreamWriter::open(StreamContext& context, std::uint32_t tid, std::uint32_t flags, std::string_view name,
                        std::size_t words, Pool::Need need) {
  const Unit unit = context.pool.allocate(1, need);
  if (unit == 0) return false;
  wanted_units_ = 0;
  block_ = allocate(context, words, need, 0);
  if (block_ == 0) {
    context.pool.free(unit, 1);
    return false;
  }

  slot_ = unit;
  StreamSlot& slot = *new (context.buffer.stream(unit)) StreamSlot{};
  slot.id = context.next_id++;
  slot.tid = tid;
  slot.flags = flags;
  slot.set_name(name);
  slot.checkpoints[0].position.block = block_;
  slot.checkpoints[1].chunks = Checkpoint::kUncommitted;
  ++context.streams;
  context.buffer.mark_stream(unit, true);
  return true;
}

void StreamWriter::seal(StreamContext& context, Unit next) const {
  Block& block = *context.buffer.block(block_);
  context.open_units -= block.units;
  context.compressor.count_sealed(block.units);
  block.sealed_used = Block::State{block.state.load(std::memory_order_relaxed)}.used();
  block.next.store(next, std::memory_order_release);
  context.compressor.announce(slot_);
}

bool StreamWriter::next_block(StreamContext& context, std::size_t words, Pool::Need need) {
  const Unit next = allocate(context, words, need, Block::State{context.buffer.block(block_)->state}.depth());
  if (next == 0) return false;
  seal(context, next);
  block_ = next;
  return true;
}

void StreamWriter::close(StreamContext& context) {
  seal(context, Block::kLast);
  context.pool.release_block(block_);
  --context.streams;
  slot_ = block_ = 0;
}

}  // namespace tacho
