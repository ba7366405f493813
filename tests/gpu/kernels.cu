// Times real kernels, of which one in frame 60 is long. It exits with 77 if there is no GPU.
#include <tacho/cuda.hpp>

namespace {

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

template <int kRepeats>
void multiply(tacho::CudaQueue& gpu, long long cycles) {
  TRACE_CUDA_SCOPE(gpu, "matmul", "cycles", cycles);
  for (int i = 0; i < kRepeats; ++i) spin<<<1, 1>>>(cycles);
}

}  // namespace

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return 77;
  spin<<<1, 1>>>(1);
  cudaDeviceSynchronize();
  tacho::CudaQueue gpu{"gpu"};
  for (int frame = 0; frame < 100; ++frame) {
    TRACE_FRAME("main");
    multiply<1>(gpu, frame == 60 ? 200'000'000 : 4'000'000);
    {
      TRACE_SCOPE("wait for gpu");
      cudaDeviceSynchronize();
    }
    gpu.collect();
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
