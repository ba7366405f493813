// A queue from ETW's delivery thread to the thread that decodes. Asking TDH (the Trace Data Helper) for an event's
// description may block or use the heap, so that happens on ETW's thread. It must live in a Mapped.
#pragma once

#include <atomic>

#include "collectors/etw/api.hpp"
#include "collectors/etw/description.hpp"
#include "collectors/etw/installed_providers.hpp"

namespace tacho::etw {

// A kind of event that is kept with a description. They are numbered from 1.
using KindId = std::uint16_t;
constexpr std::size_t kMaxKinds = 16383;

// An event or a description, as one run of bytes.
struct InboxEntry {
  struct Prefix {
    EtwHeader header;
    std::uint32_t first_size = 0;
    KindId kind = 0;
    std::uint8_t frame_size = 8;
    bool is_description = false;  // it comes before the first event of its kind
  };

  explicit InboxEntry(Bytes bytes)
      : prefix(load<Prefix>(bytes.data())),
        first(bytes.subspan(sizeof prefix, prefix.first_size)),
        second(bytes.subspan(sizeof prefix + prefix.first_size)) {}

  Prefix prefix;
  Bytes first;   // the payload, or the name
  Bytes second;  // the stack, or the layout's fields
};

class Inbox final : public Consumer {
 public:
  // Without `system`, providers' events are accepted only from this process.
  Inbox(Api& api, std::uint32_t pid, bool system, bool lists_providers)
      : api_(api), pid_(pid), system_(system), lists_providers_(lists_providers) {}

  bool begin() override;
  void deliver(const EtwEvent& event) override;
  void end() override;

  // The functions below are for the decoding thread. take() calls `visit(Bytes)` for each InboxEntry that has arrived.
  template <class Visit>
  void take(const Visit& visit) {
    const std::uint64_t head = head_.load(std::memory_order_acquire);
    for (std::uint64_t tail = tail_; tail != head; tail_.store(tail, std::memory_order_release)) {
      const std::size_t at = tail % ring_.size();
      const auto size = load<std::uint32_t>(&ring_[at]);
      if (size != 0) visit(Bytes(ring_).subspan(at + sizeof size, size));
      tail += size == 0 ? ring_.size() - at : room_for(size);
    }
  }

  // Returns the list of installed providers once, after ETW's thread has made it.
  std::optional<InstalledProviders> take_installed();

  // The time of the event that was delivered last, whether or not it was accepted.
  [[nodiscard]] std::int64_t latest_ticks() const { return latest_ticks_; }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }
  // How often ETW has said that it lost something.
  [[nodiscard]] std::uint64_t warnings() const { return warnings_; }
  [[nodiscard]] bool has_ended() const { return users_ == 1; }

  // For an inbox that Api::consume() has taken, and that was released from its Mapped. Whichever of the reader and the
  // thread is the last frees it, so neither waits for the other.
  void release_user();

 private:
  static constexpr std::size_t room_for(std::size_t size) { return (sizeof(std::uint32_t) + size + 3) / 4 * 4; }

  bool put(InboxEntry::Prefix prefix, Bytes first, Bytes second);
  bool wait_for_room(std::uint64_t head);
  bool accept(const EtwEvent& event, bool described);
  KindId kind_of(const EtwEvent& event);

  Api& api_;
  std::uint32_t pid_;
  bool system_;
  bool lists_providers_;
  InstalledProviders installed_;
  std::atomic<bool> listed_ = false;            // publishes `installed_`
  std::atomic<int> users_ = 2;                  // publishes the last deliveries
  std::atomic<std::uint64_t> head_ = 0;         // publishes the entries
  std::atomic<std::uint64_t> tail_ = 0;         // publishes that they have been read
  std::atomic<std::int64_t> latest_ticks_ = 0;  // publishes all that was delivered before
  std::atomic<std::uint64_t> dropped_ = 0;
  std::atomic<std::uint64_t> warnings_ = 0;
  bool reader_stalled_ = false;

  struct Kind {
    std::uint64_t hash;
    KindId id;  // 0 in a free slot
  };
  std::size_t kind_count_ = 0;
  std::array<Kind, 2 * (kMaxKinds + 1)> kinds_;
  EventDescription description_;
  alignas(8) std::array<std::uint8_t, 256 << 10> info_;
  std::array<std::uint8_t, 4 << 20> ring_;  // each entry follows its size; a size of 0 skips to the start
};

}  // namespace tacho::etw
