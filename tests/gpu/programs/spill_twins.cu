// Two kernels with one body. Launch bounds of 2048 threads an SM leave the first 32 registers, too few for its 64
// values.
#include <cstdio>

__device__ __forceinline__ void mix(float* data, int rounds) {
  constexpr int kValues = 64;
  float* mine = data + threadIdx.x * kValues;
  float values[kValues];
#pragma unroll
  for (int i = 0; i < kValues; ++i) values[i] = mine[i];
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kValues; ++i) values[i] = values[i] * values[(i + 7) % kValues] + 1.0f;
  }
#pragma unroll
  for (int i = 0; i < kValues; ++i) mine[i] = values[i];
}

__global__ void __launch_bounds__(1024, 2) starved(float* data, int rounds) { mix(data, rounds); }
__global__ void __launch_bounds__(1024, 2) starved_and_idle(float* data, int rounds) { mix(data, rounds); }
__global__ void roomy(float* data, int rounds) { mix(data, rounds); }

int main() {
  constexpr int kThreads = 128;
  float* data = nullptr;
  cudaMalloc(&data, kThreads * 64 * sizeof(float));
  for (int i = 0; i < 5; ++i) {
    starved<<<1, kThreads>>>(data, 100);
    roomy<<<1, kThreads>>>(data, 100);
  }
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, starved);
  std::printf("local bytes: %zu\n", attributes.localSizeBytes);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
