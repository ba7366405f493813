// Puts the work of a CUDA stream on a track. docs/gpu.md is the manual.
//
//   tacho::CudaQueue gpu{"gpu", stream};
//   { TRACE_CUDA_SCOPE(gpu, "matmul"); matmul<<<grid, block, 0, stream>>>(a, b, c); }
//   gpu.collect();  // once a frame or step
#ifndef TACHO_CUDA_HPP
#define TACHO_CUDA_HPP

#include <cuda_runtime_api.h>
#include <tacho/queue.h>

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

namespace tacho {
namespace detail {

// For its lifetime, our calls neither leave an error for cudaGetLastError() nor break another stream's capture.
class CudaGuard {
 public:
  CudaGuard() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  CudaGuard(const CudaGuard&) = delete;
  CudaGuard& operator=(const CudaGuard&) = delete;
  ~CudaGuard() {
    cudaThreadExchangeStreamCaptureMode(&mode_);
    if (!had_error_) cudaGetLastError();
  }

 private:
  bool had_error_ = cudaPeekAtLastError() != cudaSuccess;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// CUDA gives only the time between two events, as a float of milliseconds. So ticks are nanoseconds that count along a
// chain of anchors, which are events on an idle stream. The newest anchor is always near, where the float is exact.
class CudaClock {
 public:
  CudaClock() = default;
  CudaClock(const CudaClock&) = delete;
  CudaClock& operator=(const CudaClock&) = delete;
  ~CudaClock() {
    if (stream_ == nullptr) return;
    const CudaGuard guard;
    if (anchor_ != nullptr) cudaEventDestroy(anchor_);
    if (next_ != nullptr) cudaEventDestroy(next_);
    cudaStreamDestroy(stream_);
  }

  bool create() {
    return cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking) == cudaSuccess &&
           cudaEventCreate(&anchor_) == cudaSuccess && cudaEventCreate(&next_) == cudaSuccess;
  }

  // Records a new anchor, and looks for it for a few microseconds. If it takes longer, it gives no reading, and a later
  // call takes it up.
  bool read(uint64_t& tick) {
    constexpr int64_t kLongestLook = 50'000;
    constexpr int64_t kRestAfterMisses = 100'000'000;
    if ((is_recorded_ && !take_anchor()) || tacho_now() < rest_until_) return false;
    is_recorded_ = cudaEventRecord(next_, stream_) == cudaSuccess;
    if (!is_recorded_) return false;
    for (const int64_t deadline = tacho_now() + kLongestLook; !take_anchor();) {
      if (tacho_now() <= deadline) continue;
      if (++misses_ % 2 == 0) rest_until_ = deadline + kRestAfterMisses;
      return false;
    }
    tick = anchor_tick_;
    return true;
  }

  void wait_for_anchor() {
    if (is_recorded_ && cudaEventSynchronize(next_) == cudaSuccess) take_anchor();
  }
  [[nodiscard]] bool has_anchor() const { return has_anchor_; }

  // For an event that has completed.
  bool tick_of(cudaEvent_t event, uint64_t& tick) const {
    float milliseconds = 0;
    if (!has_anchor_ || cudaEventElapsedTime(&milliseconds, anchor_, event) != cudaSuccess) return false;
    tick = anchor_tick_ + static_cast<uint64_t>(static_cast<int64_t>(static_cast<double>(milliseconds) * 1e6));
    return true;
  }

 private:
  bool take_anchor() {
    if (cudaEventQuery(next_) != cudaSuccess || (has_anchor_ && !tick_of(next_, anchor_tick_))) return false;
    std::swap(anchor_, next_);
    has_anchor_ = true;
    is_recorded_ = false;
    return true;
  }

  cudaStream_t stream_ = nullptr;
  cudaEvent_t anchor_ = nullptr;
  cudaEvent_t next_ = nullptr;
  uint64_t anchor_tick_ = 0;
  int64_t rest_until_ = 0;  // after every second anchor that was not found in time
  unsigned misses_ = 0;
  bool has_anchor_ = false;
  bool is_recorded_ = false;  // `next_` has been, and is not the anchor yet
};

}  // namespace detail

// The work of one stream, whose device must be current in each scope. Any thread may use it. It calls no function of
// CUDA until a scope is recorded. Destroy it before its stream.
class CudaQueue {
 public:
  // `slots` is as in tacho_queue_info.
  explicit CudaQueue(const char* name, cudaStream_t stream = nullptr, uint32_t slots = 0)
      : queue_(tacho_queue_info{name, slots, 0, 0, false}), stream_(stream) {}
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;

  // Waits for the spans that are left.
  ~CudaQueue() {
    if (events_.empty()) return;
    collect(true);
    const detail::CudaGuard guard;
    for (cudaEvent_t event : events_) {
      if (event != nullptr) cudaEventDestroy(event);
    }
  }

  // Records the spans that the GPU has finished. Call it once a frame or step. It never waits for the stream.
  void collect() { collect(false); }

  Queue& queue() { return queue_; }

 private:
  friend class detail::QueueScope<CudaQueue>;

  void calibrate() {
    queue_.keep_calibrated([this](uint64_t& tick) { return clock_.read(tick); });
  }

  // Streams may share a hardware queue, so an anchor may have been held up by kernels. A scope's begin is a better
  // time.
  void calibrate_again() {
    const std::unique_lock<std::mutex> held(mutex_, std::try_to_lock);
    if (held && missed_calibration_.exchange(false)) calibrate();
  }

  void prepare() {
    const std::lock_guard<std::mutex> held(mutex_);
    if (!is_prepared_ && clock_.create()) {
      events_.resize(2 * size_t{queue_.slots()});
      calibrate();
    }
    is_prepared_ = true;
  }

  // An event in a graph that is being captured would belong to the graph, and have no time.
  bool stamp(size_t index) {
    const detail::CudaGuard guard;
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (cudaStreamIsCapturing(stream_, &capture) != cudaSuccess || capture != cudaStreamCaptureStatusNone) return false;
    if (!is_prepared_) prepare();
    if (events_.empty()) return false;
    if (index % 2 == 0 && missed_calibration_) calibrate_again();
    cudaEvent_t& event = events_[index];
    return (event != nullptr || cudaEventCreate(&event) == cudaSuccess) &&
           cudaEventRecord(event, stream_) == cudaSuccess;
  }

  bool start(uint32_t slot) {
    if (stamp(2 * size_t{slot})) return true;
    queue_.release(slot);
    return false;
  }
  void stop(uint32_t slot) { stamp(2 * size_t{slot} + 1) ? queue_.end(slot) : queue_.release(slot); }

  // After a kernel's fault, every call fails, and the spans are dropped.
  void collect(bool waits) {
    const std::lock_guard<std::mutex> held(mutex_);
    const Queue::Slots pending = queue_.pending();
    if (pending.empty()) return;
    const detail::CudaGuard guard;
    calibrate();
    missed_calibration_ = tacho_queue_wants_calibration(queue_);
    if (waits) clock_.wait_for_anchor();
    for (const uint32_t slot : pending) {
      cudaEvent_t last = events_[2 * size_t{slot} + 1];
      const cudaError_t status = waits ? cudaEventSynchronize(last) : cudaEventQuery(last);
      if (status == cudaErrorNotReady || (status == cudaSuccess && !clock_.has_anchor())) break;
      uint64_t begin = 0;
      uint64_t end = 0;
      if (status == cudaSuccess && clock_.tick_of(events_[2 * size_t{slot}], begin) && clock_.tick_of(last, end))
        queue_.resolve(slot, begin, end);
      queue_.release(slot);
    }
  }

  Queue queue_;
  cudaStream_t stream_;
  std::atomic<bool> is_prepared_{false};  // publishes the size of events_
  std::atomic<bool> missed_calibration_{false};
  std::vector<cudaEvent_t> events_ = {};  // two for each slot, made when it is first used
  std::mutex mutex_ = {};                 // for the clock, and for collecting
  detail::CudaClock clock_ = {};
};

}  // namespace tacho

#define TACHO_CUDA_SCOPE(gpu, ...) TACHO_DETAIL_QUEUE_SCOPE(__COUNTER__, gpu, (), "", __VA_ARGS__)
#define TACHO_CUDA_SCOPE_IN(category, gpu, ...) TACHO_DETAIL_QUEUE_SCOPE(__COUNTER__, gpu, (), category, __VA_ARGS__)

#ifndef TACHO_NO_SHORT_MACROS
#define TRACE_CUDA_SCOPE TACHO_CUDA_SCOPE
#define TRACE_CUDA_SCOPE_IN TACHO_CUDA_SCOPE_IN
#endif

#endif
