// The CUDA helper on a stand-in for the runtime, whose clock is 100 ppm fast: cuda_stand_in SCENE
// Each event on the working stream leaves its true time in the trace. It prints how many calls the helper made, and how
// many waited.
#include <algorithm>
#include <cstdio>
#include <string_view>
#include <tacho/cuda.hpp>
#include <thread>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name): CUDA's names
struct CUstream_st {
  std::int64_t busy_until = 0;
  bool is_capturing = false;
};
struct CUevent_st {
  std::int64_t time = -1;
};

namespace {

CUstream_st work_stream;
cudaError_t last_error = cudaSuccess;
bool has_faulted = false;
bool shares_one_queue = false;  // all streams wait behind the kernels
int calls = 0;
int waits = 0;
int objects = 0;

cudaError_t result(cudaError_t error = cudaSuccess) {
  ++calls;
  if (has_faulted) error = cudaErrorLaunchFailure;
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

}  // namespace

cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() { return has_faulted ? last_error : std::exchange(last_error, cudaSuccess); }
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* /*mode*/) { return result(); }

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* /*status*/) {
  return result(stream->is_capturing ? cudaErrorStreamCaptureImplicit : cudaSuccess);
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  ++objects;
  return result();
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  --objects;
  return result();
}
cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  ++objects;
  return result();
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  --objects;
  return result();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->time = std::max(tacho::now() + 3000, (shares_one_queue ? &work_stream : stream)->busy_until);
  if (stream == &work_stream) TRACE_INSTANT("true time", "ns", event->time);
  return result();
}
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return result(event->time <= tacho::now() ? cudaSuccess : cudaErrorNotReady);
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  for (++waits; event->time > tacho::now();) std::this_thread::yield();
  return result();
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (start->time < 0 || end->time < 0) return result(cudaErrorInvalidResourceHandle);
  *milliseconds = static_cast<float>(static_cast<double>(end->time - start->time) * 1.0001e-6);
  return result(std::max(start->time, end->time) <= tacho::now() ? cudaSuccess : cudaErrorNotReady);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string_view scene = argv[1];
  shares_one_queue = scene == "one_queue";
  {
    tacho::CudaQueue gpu{"gpu", &work_stream};
    for (int frame = 0; frame < 20; ++frame) {
      work_stream.is_capturing = scene == "capture" && frame == 10;
      has_faulted = scene == "fault" && frame >= 10;
      if (scene == "fault") gpu.collect();
      {
        TRACE_CUDA_SCOPE(gpu, "matmul");
        work_stream.busy_until = tacho::now() + 5'000'000;
      }
      if (scene != "fault") gpu.collect();
      if (frame < 19) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    std::printf("%d %d\n", calls, waits);
  }
  return objects == 0 && (has_faulted || last_error == cudaSuccess) ? 0 : 1;
}
