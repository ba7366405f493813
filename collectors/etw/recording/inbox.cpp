#include "collectors/etw/recording/inbox.hpp"

#include "collectors/etw/kernel_events.hpp"
#include "collectors/etw/recording/sorted_records.hpp"
#include "platform/mapping.hpp"

namespace tacho::etw {
namespace {

// While the delivery thread waits, the kernel's buffers take new events. The wait is limited, because the decoding
// thread may itself be waiting for ETW.
constexpr Nanos kLongestWaitForRoom = 500 * kMillisecond;
constexpr Nanos kWaitForRoom = 2 * kMillisecond;

// A hash of everything that an event's description depends on.
std::uint64_t hash_of(const EtwEvent& event) {
  const EtwHeader& header = event.header;
  constexpr std::uint16_t kFlags = EtwHeader::kStringOnly | EtwHeader::kWpp | EtwHeader::kNarrow | EtwHeader::kClassic;
  const std::array<std::uint32_t, 5> numbers = {header.id, header.version, header.opcode,
                                                static_cast<std::uint32_t>(header.flags & kFlags),
                                                header.activity != Guid{} ? 1U : 0U};
  std::uint64_t hash = fnv1a(as_text(bytes_of(header.provider)));
  for (const Bytes part : {bytes_of(numbers), event.schema, event.traits}) hash = fnv1a(as_text(part), hash);
  return hash;
}

}  // namespace

bool Inbox::wait_for_room(std::uint64_t head) {
  for (std::optional<Nanos> deadline; head - tail_.load(std::memory_order_acquire) > ring_.size();) {
    if (!deadline) deadline = api_.now() + kLongestWaitForRoom;
    reader_stalled_ |= api_.now() >= *deadline || users_ == 1;
    if (reader_stalled_) return false;
    api_.pause(kWaitForRoom);
  }
  reader_stalled_ = false;
  return true;
}

bool Inbox::put(InboxEntry::Prefix prefix, Bytes first, Bytes second) {
  prefix.first_size = static_cast<std::uint32_t>(first.size());
  const std::size_t size = sizeof prefix + first.size() + second.size();
  const std::size_t at = head_ % ring_.size();
  const std::size_t skipped = room_for(size) > ring_.size() - at ? ring_.size() - at : 0;
  const std::uint64_t head = head_ + skipped + room_for(size);
  if (!wait_for_room(head)) return false;

  if (skipped != 0) std::fill_n(&ring_[at], sizeof(std::uint32_t), 0);
  ByteWriter out({&ring_[skipped != 0 ? 0 : at], room_for(size)});
  out.fixed(static_cast<std::uint32_t>(size));
  for (const Bytes part : {bytes_of(prefix), first, second}) out.bytes(part);
  head_.store(head, std::memory_order_release);
  return true;
}

// Returns 0 if there is no room for it.
KindId Inbox::kind_of(const EtwEvent& event) {
  const std::uint64_t hash = hash_of(event);
  std::size_t slot = (hash >> 32) % kinds_.size();
  while (kinds_[slot].id != 0 && kinds_[slot].hash != hash) slot = (slot + 1) % kinds_.size();
  if (kinds_[slot].id != 0 || kind_count_ == kMaxKinds) return kinds_[slot].id;

  const bool ask = event.schema.empty() && (event.header.flags & (EtwHeader::kWpp | EtwHeader::kStringOnly)) == 0;
  description_.describe(event, ask ? api_.describe(event, info_) : Bytes());
  const auto id = static_cast<KindId>(kind_count_ + 1);
  if (!put({.header = event.header, .kind = id, .is_description = true}, as_bytes(description_.name()),
           as_bytes(description_.fields())))
    return 0;
  kinds_[slot] = {hash, id};
  ++kind_count_;
  return id;
}

// Queues the event if it is wanted. Returns false if there was no room for it.
bool Inbox::accept(const EtwEvent& event, bool described) {
  // An event without a pid is the kernel's. The decoder knows which thread was running when it was logged.
  const bool is_other_process = event.header.pid != pid_ && event.header.pid != kNoId;
  if (described && !system_ && is_other_process && class_of(event.header) == Class::none) return true;
  const KindId kind = described ? kind_of(event) : KindId{0};
  if (described && kind == 0) return false;
  return put({.header = event.header, .kind = kind, .frame_size = static_cast<std::uint8_t>(event.frame_size)},
             event.payload, event.stack);
}

bool Inbox::begin() {
  if (lists_providers_) installed_ = InstalledProviders(api_);
  listed_ = lists_providers_;
  return users_ == 2;
}

std::optional<InstalledProviders> Inbox::take_installed() {
  if (!listed_.exchange(false)) return std::nullopt;
  return std::move(installed_);
}

void Inbox::deliver(const EtwEvent& event) {
  const Role role = role_of(event.header);
  if (role == Role::loss) {
    ++warnings_;
    return;
  }
  if (role != Role::ignored && !accept(event, role == Role::described || role == Role::described_for_machine))
    ++dropped_;
  // The consumer library synthesises the session's own events, and their times are on another clock.
  if (class_of(event.header) != Class::session) latest_ticks_.store(event.header.ticks, std::memory_order_release);
}

void Inbox::end() { release_user(); }

void Inbox::release_user() {
  if (--users_ == 0) Mapped<Inbox>::adopt(this);
}

}  // namespace tacho::etw
