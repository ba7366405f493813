#include "collectors/ftrace/ftrace_salvage.hpp"

#include <algorithm>

#include "collectors/ftrace/ftrace_router.hpp"
#include "formats/chunk.hpp"

namespace tacho {
namespace {

// Writes a new collector's stream to the units that no stream of a dead recording uses.
class SalvageStream final : public RecordSink {
 public:
  SalvageStream(const Buffer& buffer, SiteId lost_site)
      : buffer_(buffer), lost_site_(lost_site), used_(Mapping::anonymous(buffer.layout().units)) {
    for (Unit stream = buffer.stream_after(0); stream != 0 && used_; stream = buffer.stream_after(stream)) {
      const StreamSlot& slot = *buffer.stream(stream);
      const Checkpoint& checkpoint = slot.checkpoints[slot.valid_checkpoint(buffer.header().chunks)];
      mark(stream, 1);
      mark(checkpoint.spill, checkpoint.spill_units);
      for (Unit unit = checkpoint.position.block; buffer.block(unit) != nullptr && used_.data()[unit] == 0;) {
        mark(unit, std::max(buffer.block(unit)->units, 1U));
        unit = buffer.block(unit)->next;
      }
    }
  }

  void add_record(const Record& record) override {
    const Nanos paused_since = buffer_.header().paused_since;
    if ((paused_since == 0 || record.time < paused_since) && !add(record)) ++buffer_.header().lost;
  }
  void add_lost(Nanos time, std::uint64_t count) override {
    buffer_.header().lost += count;
    add({lost_site_, time, {count}});
  }

 private:
  static constexpr std::size_t kBlockUnits = 8;

  void mark(Unit first, std::size_t count) {
    if (!buffer_.units(first, count).empty()) std::fill_n(used_.data() + first, count, 1);
  }

  // Returns 0 if there is no room.
  Unit take(std::size_t count) {
    for (std::size_t free = 0; next_ < buffer_.layout().units && used_;) {
      free = used_.data()[next_++] == 0 ? free + 1 : 0;
      if (free < count) continue;
      // The pool starts on a page.
      const std::size_t from = (next_ - count) * kUnitBytes / page_size() * page_size();
      const auto pages =
          buffer_.memory().subspan(buffer_.layout().pool + from, round_up(next_ * kUnitBytes, page_size()) - from);
      return populate(pages) ? static_cast<Unit>(next_ - count) : 0;
    }
    return 0;
  }

  bool next_block() {
    const Unit slot = block_ == nullptr ? take(1) : 0;
    const Unit unit = take(kBlockUnits);
    if (unit == 0 || (block_ == nullptr && slot == 0)) return false;
    Block* full = std::exchange(block_, new (buffer_.block(unit)) Block{0, 0, 0, kBlockUnits, 2, 0});
    if (full != nullptr) {
      full->sealed_used = Block::State{full->state}.used();
      full->next = unit;
      return true;
    }
    StreamSlot& stream = *new (buffer_.stream(slot)) StreamSlot{};
    stream.id = kFirstId + slot;
    stream.flags = kCollectorStream;
    stream.checkpoints[0].position.block = unit;
    stream.checkpoints[1].chunks = Checkpoint::kUncommitted;
    buffer_.mark_stream(slot, true);
    return true;
  }

  bool add(const Record& record) {
    const auto fits = [&] {
      return block_ != nullptr && block_->state + record.words() <= Block::capacity(kBlockUnits);
    };
    if (!fits() && !(next_block() && fits())) return false;
    Word* to = block_->words() + block_->state;
    to = std::ranges::copy(std::array{record_head(kRebase), static_cast<Word>(record.time), record_head(record.site)},
                           to)
             .out;
    block_->state = static_cast<std::uint64_t>(record.write_fields(to) - block_->words());
    return true;
  }

  // This is higher than any stream id that the recording used.
  static constexpr std::uint64_t kFirstId = 1ULL << 48;

  const Buffer& buffer_;
  SiteId lost_site_;
  Mapping used_;  // a byte a unit
  std::size_t next_ = 1;
  Block* block_ = nullptr;
};

}  // namespace

void salvage_kernel_events(const Buffer& buffer) {
  if (buffer.header().has_ledger == 0) return;
  const Tracefs tracefs;
  if (!tracefs.refusal().empty()) return;
  auto& ledger = *reinterpret_cast<FtraceLedger*>(buffer.ledger().data());
  ledger.clock_offset = std::clamp(ledger.clock_offset, -Nanos{kMaxTime}, Nanos{kMaxTime});  // in case it is damaged
  const std::array instances = {tracefs.instance(buffer.header().recording, Tracefs::kTasks),
                                tracefs.instance(buffer.header().recording, Tracefs::kMachine)};
  FtraceRings rings;
  rings.reclaim(ledger.journal);
  for (const Message& instance : instances) {
    write_setting(instance, "events/enable", "0");
    rings.add(instance, {});
  }
  SalvageStream stream(buffer, ledger.lost_site);
  if (const auto router = Mapped<FtraceRouter>::make(ledger, stream, tracefs)) {
    router->drain(rings, FtraceRouter::Drain::after_death);
  }
  rings.close();
  for (const Message& instance : instances) remove_instance(instance);
}

}  // namespace tacho
