// A pool of Vulkan's timestamp queries. This file is C++11.
#ifndef TACHO_DETAIL_VULKAN_TIMESTAMPS_HPP
#define TACHO_DETAIL_VULKAN_TIMESTAMPS_HPP

#include <tacho/detail/vulkan_functions.hpp>

namespace tacho {
namespace detail {

// It has two timestamps for each span, and an event that tells when a reset in a command buffer has run.
class VulkanTimestamps {
 public:
  enum class Progress { not_begun, running, finished, lost };

  VulkanTimestamps(const VulkanFunctions& vk, const VulkanDevice& of)
      : vk_(vk), device_(of.device), stride_(of.views > 1 ? of.views : 1) {}
  VulkanTimestamps(const VulkanTimestamps&) = delete;
  VulkanTimestamps& operator=(const VulkanTimestamps&) = delete;
  ~VulkanTimestamps() {
    if (pool_ != VkQueryPool{}) vk_.vkDestroyQueryPool(device_, pool_, nullptr);
    if (event_ != VkEvent{}) vk_.vkDestroyEvent(device_, event_, nullptr);
  }

  // With a reset on the host the queries are ready at once. Otherwise it makes the event too.
  bool create(uint32_t spans) {
    const VkQueryPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, first_query(spans), 0};
    const VkEventCreateInfo event = {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO, nullptr, 0};
    VkQueryPool made_pool = {};
    VkEvent made_event = {};
    if (spans == 0 || vk_.vkCreateQueryPool(device_, &pool, nullptr, &made_pool) != VK_SUCCESS) return false;
    pool_ = made_pool;
    if (resets_on_host()) {
      reset_on_host(0, spans);
      return true;
    }
    if (vk_.vkCreateEvent(device_, &event, nullptr, &made_event) == VK_SUCCESS) event_ = made_event;
    return event_ != VkEvent{};
  }

  bool resets_on_host() const { return vk_.reset_on_host != nullptr; }
  void reset_on_host(uint32_t span, uint32_t count) const {
    vk_.reset_on_host(device_, pool_, first_query(span), first_query(count));
  }
  void record_reset(VkCommandBuffer commands, uint32_t span, uint32_t count) const {
    vk_.vkCmdResetQueryPool(commands, pool_, first_query(span), first_query(count));
  }
  void record_signal(VkCommandBuffer commands) const {
    if (!resets_on_host()) vk_.vkCmdSetEvent(commands, event_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  }
  bool is_signalled() const { return resets_on_host() || vk_.vkGetEventStatus(device_, event_) == VK_EVENT_SET; }
  void clear_signal() const { vk_.vkResetEvent(device_, event_); }

  // Both timestamps wait for all earlier commands, so that a span is not charged with the end of the one before it.
  void write(VkCommandBuffer commands, uint32_t span, bool is_end) const {
    vk_.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_,
                            first_query(span) + (is_end ? stride_ : 0));
  }

  Progress read(uint32_t span, uint64_t& begin, uint64_t& end) const {
    const Progress first = read_query(first_query(span), begin);
    if (first != Progress::finished) return first;
    const Progress last = read_query(first_query(span) + stride_, end);
    return last == Progress::not_begun ? Progress::running : last;
  }

 private:
  // In a multiview render pass, a timestamp takes one query for each view.
  uint32_t first_query(uint32_t span) const { return 2 * stride_ * span; }

  Progress read_query(uint32_t query, uint64_t& tick) const {
    uint64_t result[2] = {};
    const VkResult status = vk_.vkGetQueryPoolResults(device_, pool_, query, 1, sizeof result, result, sizeof result,
                                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
    tick = result[0];
    return status == VK_ERROR_DEVICE_LOST           ? Progress::lost
           : status == VK_SUCCESS && result[1] != 0 ? Progress::finished
                                                    : Progress::not_begun;
  }

  const VulkanFunctions& vk_;
  VkDevice device_;
  uint32_t stride_;
  VkQueryPool pool_ = {};
  VkEvent event_ = {};
};

}  // namespace detail
}  // namespace tacho

#endif
