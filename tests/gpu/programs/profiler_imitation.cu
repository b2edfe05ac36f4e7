// Does what the CUTLASS profiler does: one cuBLAS call to verify against, an idle spell, then a timed loop of another
// GEMM. Usage: profiler_imitation SIZE LAUNCHES [cublas], the last to loop on cuBLAS instead, which draws more power.
// It prints what it measures itself, as JSON.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

using Element = __nv_bfloat16;

constexpr int kTile = 128;
constexpr int kDepth = 32;
constexpr int kPitch = kDepth + 8;

__global__ void fill(Element* values, size_t count) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  unsigned bits = static_cast<unsigned>(i) * 2654435761U;
  bits = (bits ^ (bits >> 15)) * 2246822519U;
  if (i < count) values[i] = __float2bfloat16((bits >> 8) / 8388608.0F - 1);
}

// Indexing by an argument puts the array in local memory.
__global__ void uses_local_memory(float* out, int index) {
  float values[108];
  for (int i = 0; i < 108; ++i) values[(i * index) % 108] = out[i];
  out[0] = values[index];
}

__device__ long long timer_ns() {
  long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// C = A times B transposed, all row-major. The first block also reads the clock that it really ran at.
extern "C" __global__ void __launch_bounds__(128)
    own_tensorop_bf16_gemm_128x128_32x2(const Element* a, const Element* b, float* c, int size, float* clock_mhz) {
  namespace wmma = nvcuda::wmma;
  __shared__ alignas(32) Element tiles[2][2][kTile * kPitch];
  const long long start_ns = timer_ns();
  const long long start_cycles = clock64();
  const Element* const rows[2] = {a + size_t{blockIdx.y} * kTile * size, b + size_t{blockIdx.x} * kTile * size};
  const auto load = [&](int stage, int k) {
#pragma unroll
    for (int piece = 0; piece < 8; ++piece) {
      const int row = piece % 4 * 32 + threadIdx.x / 4;
      const int column = threadIdx.x % 4 * 8;
      __pipeline_memcpy_async(&tiles[stage][piece / 4][row * kPitch + column],
                              rows[piece / 4] + size_t(row) * size + k + column, 16);
    }
    __pipeline_commit();
  };
  const int row = threadIdx.x / 64 * 64;
  const int column = threadIdx.x / 32 % 2 * 64;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[16];
  for (auto& sum : sums) wmma::fill_fragment(sum, 0);
  load(0, 0);
  for (int k = 0, stage = 0; k < size; k += kDepth, stage ^= 1) {
    __pipeline_wait_prior(0);
    __syncthreads();
    if (k + kDepth < size) load(stage ^ 1, k + kDepth);
#pragma unroll
    for (int depth = 0; depth < kDepth; depth += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, Element, wmma::row_major> left[4];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, Element, wmma::col_major> right[4];
      for (int i = 0; i < 4; ++i) {
        wmma::load_matrix_sync(left[i], &tiles[stage][0][(row + 16 * i) * kPitch + depth], kPitch);
        wmma::load_matrix_sync(right[i], &tiles[stage][1][(column + 16 * i) * kPitch + depth], kPitch);
      }
      for (int i = 0; i < 16; ++i) wmma::mma_sync(sums[i], left[i / 4], right[i % 4], sums[i]);
    }
  }
  float* const corner = c + (size_t{blockIdx.y} * kTile + row) * size + blockIdx.x * kTile + column;
#pragma unroll
  for (int i = 0; i < 16; ++i)
    wmma::store_matrix_sync(corner + size_t(i / 4) * 16 * size + i % 4 * 16, sums[i], size, wmma::mem_row_major);
  if (blockIdx.x + blockIdx.y + threadIdx.x == 0)
    *clock_mhz = 1e3F * (clock64() - start_cycles) / (timer_ns() - start_ns);
}

int main(int argc, char** argv) {
  const int size = std::atoi(argv[1]);
  const int launches = std::atoi(argv[2]);
  const size_t count = size_t(size) * size;
  Element* inputs = nullptr;
  float* output = nullptr;
  float* clocks = nullptr;
  cudaMalloc(&inputs, 2 * count * sizeof *inputs);
  cudaMalloc(&output, count * sizeof *output);
  cudaMalloc(&clocks, launches * sizeof *clocks);
  fill<<<2 * count / 256, 256>>>(inputs, 2 * count);
  uses_local_memory<<<1, 1>>>(output, 5);

  cublasHandle_t cublas = nullptr;
  cublasCreate(&cublas);
  const float one = 1;
  const float zero = 0;
  const auto library_gemm = [&] {
    cublasGemmEx(cublas, CUBLAS_OP_T, CUBLAS_OP_N, size, size, size, &one, inputs + count, CUDA_R_16BF, size, inputs,
                 CUDA_R_16BF, size, &zero, output, CUDA_R_32F, size, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  };
  library_gemm();
  float expected = 0;
  cudaMemcpy(&expected, output + count - 7, sizeof expected, cudaMemcpyDeviceToHost);
  usleep(500'000);

  for (int i = 0; i < launches && argc > 3; ++i) library_gemm();
  for (int i = 0; i < launches && argc == 3; ++i) {
    own_tensorop_bf16_gemm_128x128_32x2<<<dim3(size / kTile, size / kTile), 128>>>(inputs, inputs + count, output, size,
                                                                                   clocks + i);
  }
  float computed = 0;
  cudaMemcpy(&computed, output + count - 7, sizeof computed, cudaMemcpyDeviceToHost);
  float* const host_clocks = new float[launches];
  cudaMemcpy(host_clocks, clocks, launches * sizeof *clocks, cudaMemcpyDeviceToHost);
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, uses_local_memory);
  std::printf(R"({"expected": %f, "computed": %f, "local_bytes": %zu, "clocks_mhz": [)", expected, computed,
              attributes.localSizeBytes);
  for (int i = 0; i < launches; ++i) std::printf("%s%.0f", i > 0 ? "," : "", host_clocks[i]);
  std::puts("]}");
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
