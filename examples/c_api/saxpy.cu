// The C++ wrapper on a CUDA kernel. Usage: saxpy [FOLDER_FOR_RESULTS]
#include <iostream>
#include <warpgauge/warpgauge.hpp>

__global__ void saxpy(float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += a * x[i];
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int main(int argc, char** argv) try {
  constexpr unsigned kCount = 1 << 26;
  float* x = nullptr;
  check(cudaMalloc(&x, 2 * sizeof(float) * kCount));
  check(cudaMemset(x, 0x3c, 2 * sizeof(float) * kCount));
  float* y = x + kCount;

  warpgauge::Options options;
  check(cudaStreamCreate(&options.stream));
  options.flops = 2.0 * kCount;
  options.bytes = 3.0 * sizeof(float) * kCount;

  std::vector<warpgauge::Result> results;
  for (const unsigned threads : {128, 1024}) {
    options.name = "saxpy/" + std::to_string(threads);
    const auto launch = [&](cudaStream_t stream) {
      saxpy<<<kCount / threads, threads, 0, stream>>>(2, x, y);
      check(cudaGetLastError());
    };
    results.push_back(warpgauge::measure(launch, options));
    std::cout << results.back() << '\n';
  }
  if (argc > 1) warpgauge::save(results, argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
