// Times the work of a Vulkan queue. Programs get it through <tacho/vulkan.hpp>. This file is C++11.
#ifndef TACHO_DETAIL_VULKAN_QUEUE_HPP
#define TACHO_DETAIL_VULKAN_QUEUE_HPP

#include <atomic>
#include <mutex>
#include <tacho/detail/queue.hpp>
#include <tacho/detail/vulkan_timestamps.hpp>

namespace tacho {

// Any number of threads may record scopes at once, each into its own command buffer, and any thread may collect. Like
// any object of Vulkan, destroy it before its device, when the queue has finished the command buffers that use it.
class VulkanQueue {
 public:
  VulkanQueue(const char* name, const VulkanDevice& device)
      : VulkanQueue(name, device, detail::load_vulkan_functions(device)) {}
  VulkanQueue(const char* name, const VulkanDevice& device, const detail::VulkanFunctions& functions)
      : queue_(tacho_queue_info{name, device.slots, 0, 0, true}), device_(device), vk_(functions), pool_(vk_, device) {}
  VulkanQueue(const VulkanQueue&) = delete;
  VulkanQueue& operator=(const VulkanQueue&) = delete;
  ~VulkanQueue() {
    finish_if([](const Use& /*any*/) { return true; });
  }

  // Records the spans that the GPU has finished. Call it once a frame. It never waits.
  //
  // Without hostQueryReset, give it a command buffer that is being recorded, is outside a render pass and will be
  // submitted once. It resets used queries there.
  void collect(VkCommandBuffer commands = {}) {
    if (!is_prepared_) return;
    const std::lock_guard<std::mutex> held(mutex_);
    finish_resets();
    const Queue::Slots pending = queue_.pending();
    if (!pending.empty()) calibrate();
    read_results(pending);
    if (has_pool_ && !is_lost_ && !pool_.resets_on_host() && commands != VkCommandBuffer{}) record_resets(commands);
  }

  // Without hostQueryReset, call this once with a command buffer that will be submitted before any that has a scope.
  // Otherwise scopes are dropped until the command buffer of a collect() has run.
  void prepare(VkCommandBuffer commands) {
    if (!detail::is_recording() || !set_up() || !has_pool_ || is_ready_) return;
    const std::lock_guard<std::mutex> held(mutex_);
    record_resets(commands);
    is_ready_ = true;
  }

  // Frees the queries of a command buffer that will not be submitted. That also happens by itself once a later
  // recording of the same command buffer has run.
  void discard(VkCommandBuffer commands) {
    finish_if([commands](const Use& use) { return use.commands == commands && !use.runs_again; });
    const std::lock_guard<std::mutex> held(mutex_);
    if (resetting_in_ == commands) resetting_in_ = VkCommandBuffer{};
  }

  Queue& queue() { return queue_; }

 private:
  friend class detail::QueueScope<VulkanQueue>;
  friend class VulkanReplay;
  typedef detail::VulkanTimestamps::Progress Progress;

  // What a slot is used for.
  struct Use {
    VkCommandBuffer commands;
    const detail::VulkanTimestamps* pool;
    uint32_t span;  // in that pool
    bool runs_again;
    Progress progress;
    uint64_t last_begin;
    bool seems_abandoned;
    enum { kNoReset, kNeedsReset, kResetRecorded } reset;
  };

  // Returns whether the queue has timestamps.
  bool set_up() {
    if (!is_prepared_) {
      const std::lock_guard<std::mutex> held(mutex_);
      if (!is_prepared_) create_pool();
      is_prepared_ = true;
    }
    return !uses_.empty() && !is_lost_;
  }

  void create_pool() {
    const std::vector<VkQueueFamilyProperties> families = detail::possible_families(vk_, device_);
    if (families.empty()) return;
    uint32_t bits = 64;
    for (const VkQueueFamilyProperties& family : families)
      bits = family.timestampValidBits < bits ? family.timestampValidBits : bits;
    can_record_resets_ = detail::draws_or_computes(families.front());
    if (bits == 0 || !(can_record_resets_ || pool_.resets_on_host())) return;
    VkPhysicalDeviceProperties properties = {};
    vk_.vkGetPhysicalDeviceProperties(device_.physical_device, &properties);
    queue_.reset_clock(static_cast<double>(properties.limits.timestampPeriod), bits);
    uses_.resize(queue_.slots());
    has_pool_ = pool_.create(queue_.slots());
    is_ready_ = has_been_reset_ = has_pool_ && pool_.resets_on_host();
    has_clock_ = detail::can_read_device_clock(vk_, device_.physical_device);
    calibrate();
  }

  void calibrate() {
    if (!has_clock_ || is_lost_) return;
    queue_.keep_calibrated([this](uint64_t& tick) {
      const VkCalibratedTimestampInfoEXT clock = {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, nullptr,
                                                  VK_TIME_DOMAIN_DEVICE_EXT};
      uint64_t deviation = 0;
      return vk_.get_calibrated_timestamps(device_.device, 1, &clock, &tick, &deviation) == VK_SUCCESS;
    });
  }

  void use(uint32_t slot, VkCommandBuffer commands, const detail::VulkanTimestamps& pool, uint32_t span) {
    uses_[slot] = Use{commands, &pool, span, &pool != &pool_, Progress::not_begun, 0, false, Use::kNoReset};
    pool.write(commands, span, false);
  }
  bool start(uint32_t slot, VkCommandBuffer commands) {
    const bool can_start = set_up() && is_ready_;
    can_start ? use(slot, commands, pool_, slot) : queue_.release(slot);
    return can_start;
  }
  void stop(uint32_t slot) {
    uses_[slot].pool->write(uses_[slot].commands, uses_[slot].span, true);
    queue_.end(slot);
  }

  // Records the slot's span if it has run, and returns whether the slot is still to be watched.
  bool read_result(uint32_t slot) {
    Use& use = uses_[slot];
    uint64_t begin = 0;
    uint64_t end = 0;
    // A query that has never been reset may not be read.
    const bool is_readable = use.runs_again ? use.pool->is_signalled() : has_been_reset_;
    use.progress = is_lost_ ? Progress::lost : is_readable ? use.pool->read(use.span, begin, end) : Progress::not_begun;
    if (use.progress == Progress::lost) {
      is_lost_ = true;
      queue_.release(slot);
      return false;
    }
    if (use.progress != Progress::finished) return true;
    if (use.runs_again) {
      // The commands may have started again between the two readings.
      uint64_t again = 0;
      if (begin == use.last_begin || use.pool->read(use.span, again, end) != Progress::finished || again != begin)
        return true;
    }
    queue_.resolve(slot, use.last_begin = begin, end);
    if (use.runs_again) return true;
    if (pool_.resets_on_host()) pool_.reset_on_host(slot, 1);
    pool_.resets_on_host() ? queue_.release(slot) : static_cast<void>(use.reset = Use::kNeedsReset);
    return false;
  }

  static bool has(const std::vector<VkCommandBuffer>& list, VkCommandBuffer commands) {
    return std::find(list.rbegin(), list.rend(), commands) != list.rend();
  }

  // A span waits for those around it, so that a command buffer's spans are recorded from the outside in.
  void read_results(Queue::Slots pending) {
    running_.clear();
    unstarted_.clear();
    for (const uint32_t slot : pending) {
      Use& use = uses_[slot];
      VkCommandBuffer commands = use.commands;
      if (use.reset != Use::kNoReset || (!is_lost_ && has(running_, commands))) continue;
      if (!read_result(slot)) {
        note_abandoned(commands);
      } else if (use.progress == Progress::running) {
        running_.push_back(commands);
      } else if (!use.runs_again) {
        use.seems_abandoned ? queue_.discard(slot) : unstarted_.push_back(slot);
      }
    }
  }

  // A scope of this command buffer has finished. Earlier ones that have not even begun by the next collect() were in a
  // recording that was never submitted, and now cannot be.
  void note_abandoned(VkCommandBuffer commands) {
    for (size_t index = unstarted_.size(); index-- > 0;) {
      if (uses_[unstarted_[index]].commands != commands) continue;
      uses_[unstarted_[index]].seems_abandoned = true;
      unstarted_[index] = unstarted_.back();
      unstarted_.pop_back();
    }
  }

  // Frees the slots whose queries have been reset by now.
  void finish_resets() {
    if (resetting_in_ == VkCommandBuffer{} || is_lost_ || !pool_.is_signalled()) return;
    pool_.clear_signal();
    resetting_in_ = VkCommandBuffer{};
    is_ready_ = has_been_reset_ = true;
    for (const uint32_t slot : queue_.pending()) {
      if (uses_[slot].reset == Use::kResetRecorded) queue_.release(slot);
    }
  }

  // One batch of resets is under way at a time. If its command buffer seems not to run, it is recorded again.
  void record_resets(VkCommandBuffer commands) {
    const unsigned kMostCollectsForReset = 256;
    if (resetting_in_ != VkCommandBuffer{} && ++collects_in_reset_ < kMostCollectsForReset) return;
    bool has_resets = !has_been_reset_;
    if (has_resets) pool_.record_reset(commands, 0, queue_.slots());
    for (const uint32_t slot : queue_.pending()) {
      if (uses_[slot].reset == Use::kNoReset) continue;
      pool_.record_reset(commands, slot, 1);
      uses_[slot].reset = Use::kResetRecorded;
      has_resets = true;
    }
    if (!has_resets) return;
    pool_.record_signal(commands);
    resetting_in_ = commands;
    collects_in_reset_ = 0;
  }

  // For slots whose commands are not pending and will not be submitted again.
  template <class Test>
  void finish_if(Test test) {
    if (!is_prepared_) return;
    const std::lock_guard<std::mutex> held(mutex_);
    finish_resets();
    const Queue::Slots pending = queue_.pending();
    if (!pending.empty()) calibrate();
    for (const uint32_t slot : pending) {
      const Use& use = uses_[slot];
      if (use.reset != Use::kNoReset || !test(use) || !read_result(slot)) continue;
      // A span that has begun in the queue's own pool stays, since its queries must be reset after its end.
      if (use.runs_again || use.progress == Progress::not_begun) queue_.discard(slot);
    }
  }

  Queue queue_;
  const VulkanDevice device_;
  const detail::VulkanFunctions vk_;
  detail::VulkanTimestamps pool_;
  std::atomic<bool> is_prepared_{false};  // publishes the pool, the size of uses_ and the three flags after it
  std::vector<Use> uses_ = {};            // by slot; each belongs to its scope until that ends
  bool has_pool_ = false;
  bool has_clock_ = false;
  bool can_record_resets_ = false;     // a queue that only transfers cannot
  std::atomic<bool> is_ready_{false};  // the free slots' queries will have been reset when they are used
  std::atomic<bool> is_lost_{false};

  std::mutex mutex_ = {};  // for the rest, and for the uses whose scopes have ended
  std::vector<VkCommandBuffer> running_ = {};
  std::vector<uint32_t> unstarted_ = {};
  bool has_been_reset_ = false;  // the whole pool, so that it may be read
  VkCommandBuffer resetting_in_ = {};
  unsigned collects_in_reset_ = 0;
};

// The queries of a command buffer that is recorded once and submitted many times. Give this object to its scopes in
// place of the queue. Each run that a collect() sees finished becomes a span.
//
// Destroy it before the queue, when the command buffer has finished for the last time.
class VulkanReplay {
 public:
  // `commands` is being recorded, is outside a render pass, and runs before the `most_scopes` scopes on every
  // submission.
  VulkanReplay(VulkanQueue& owner, VkCommandBuffer commands, uint32_t most_scopes = 64)
      : owner_(owner), pool_(owner.vk_, owner.device_) {
    if (!detail::is_recording() || !owner.set_up() || !owner.can_record_resets_ || !pool_.create(most_scopes)) return;
    pool_.record_reset(commands, 0, most_scopes);
    pool_.record_signal(commands);
    most_scopes_ = most_scopes;
  }
  VulkanReplay(const VulkanReplay&) = delete;
  VulkanReplay& operator=(const VulkanReplay&) = delete;
  ~VulkanReplay() {
    owner_.finish_if([this](const VulkanQueue::Use& use) { return use.pool == &pool_; });
  }

  Queue& queue() { return owner_.queue(); }

 private:
  friend class detail::QueueScope<VulkanReplay>;

  bool start(uint32_t slot, VkCommandBuffer commands) {
    const uint32_t span = scopes_++;
    span < most_scopes_ ? owner_.use(slot, commands, pool_, span) : queue().release(slot);
    return span < most_scopes_;
  }
  void stop(uint32_t slot) { owner_.stop(slot); }

  VulkanQueue& owner_;
  detail::VulkanTimestamps pool_;
  uint32_t most_scopes_ = 0;
  std::atomic<uint32_t> scopes_{0};
};

}  // namespace tacho

#endif
