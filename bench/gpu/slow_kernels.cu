// Kernels with one planted fault each, and their mended twins. slow_kernels.py launches them.
#include <cuda_fp16.h>
#include <mma.h>

#define KERNEL extern "C" __global__ void

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL transpose_direct(const float* in, float* out, int n) {
  const int x = blockIdx.x * 32 + threadIdx.x;
  const int y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) out[x * n + y + j] = in[(y + j) * n + x];
}

template <int kPadding>
__device__ void transpose_through_tile(const float* in, float* out, int n) {
  __shared__ float tile[32][32 + kPadding];
  for (int j = 0; j < 32; j += 8)
    tile[threadIdx.y + j][threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y + j) * n + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  for (int j = 0; j < 32; j += 8)
    out[(blockIdx.x * 32 + threadIdx.y + j) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
}
KERNEL transpose_unpadded(const float* in, float* out, int n) { transpose_through_tile<0>(in, out, n); }
KERNEL transpose_padded(const float* in, float* out, int n) { transpose_through_tile<1>(in, out, n); }

__device__ inline void mix_states(const float* in, float* out, int rounds) {
  constexpr int kStates = 48;
  float state[kStates];
#pragma unroll
  for (int i = 0; i < kStates; ++i) state[i] = in[thread_index()] + i;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kStates; ++i) state[i] = fmaf(state[i], 0.5f, state[(i + 7) % kStates]);
  }
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kStates; ++i) sum += state[i];
  out[thread_index()] = sum;
}
KERNEL __launch_bounds__(256, 8) mix_in_32_registers(const float* in, float* out, int rounds) {
  mix_states(in, out, rounds);
}
KERNEL __launch_bounds__(256) mix(const float* in, float* out, int rounds) { mix_states(in, out, rounds); }

KERNEL scale(const float4* in, float4* out, int count) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    const float4 v = in[i];
    out[i] = {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w};
  }
}

KERNEL iterate_map(float* values, int count, int rounds) {
  if (thread_index() >= count) return;
  float x = values[thread_index()];
  for (int round = 0; round < rounds; ++round) x = 3.7f * x * (1 - x);
  values[thread_index()] = x;
}

__device__ inline float one_of_four(int which, float x, int rounds) {
  if (which == 0) {
    for (int i = 0; i < rounds; ++i) x = fmaf(x, 0.99f, 0.01f);
  } else if (which == 1) {
    for (int i = 0; i < rounds; ++i) x = fmaf(x, -x, 0.7f);
  } else if (which == 2) {
    for (int i = 0; i < rounds; ++i) x = fmaf(fabsf(x), -0.9f, 0.4f);
  } else {
    for (int i = 0; i < rounds; ++i) x = fmaf(x, x, -0.6f);
  }
  return x;
}
KERNEL branch_by_thread(const float* in, float* out, int rounds) {
  out[thread_index()] = one_of_four(thread_index() % 4, in[thread_index()], rounds);
}
KERNEL branch_by_warp(const float* in, float* out, int rounds) {
  const int i = thread_index() / 128 * 128 + threadIdx.x % 32 * 4 + threadIdx.x / 32 % 4;
  out[i] = one_of_four(i % 4, in[i], rounds);
}

template <typename Constant>
__device__ inline float gelu(float x) {
  return Constant(0.5) * x * (1 + tanh(Constant(0.7978845608) * (x + Constant(0.044715) * x * x * x)));
}
template <typename Constant>
__device__ inline void gelu_of_four(const float4* in, float4* out) {
  const float4 v = in[thread_index()];
  out[thread_index()] = {gelu<Constant>(gelu<Constant>(v.x)), gelu<Constant>(gelu<Constant>(v.y)),
                         gelu<Constant>(gelu<Constant>(v.z)), gelu<Constant>(gelu<Constant>(v.w))};
}
KERNEL gelu_double_constants(const float4* in, float4* out) { gelu_of_four<double>(in, out); }
KERNEL gelu_float_constants(const float4* in, float4* out) { gelu_of_four<float>(in, out); }

KERNEL invert_bytes(const unsigned char* in, unsigned char* out) { out[thread_index()] = ~in[thread_index()]; }
KERNEL invert_vectors(const uint4* in, uint4* out) {
  const uint4 v = in[thread_index()];
  out[thread_index()] = {~v.x, ~v.y, ~v.z, ~v.w};
}

__device__ inline float warp_sum(float x) {
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_xor_sync(~0u, x, distance);
  return x;
}
// Valid in the first warp.
__device__ inline float block_sum(float x) {
  __shared__ float partial[32];
  x = warp_sum(x);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = x;
  __syncthreads();
  return threadIdx.x < 32 ? warp_sum(threadIdx.x < blockDim.x / 32 ? partial[threadIdx.x] : 0) : 0;
}
__device__ inline float sum_of_share(const float4* in, int count) {
  float sum = 0;
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) sum += in[i].x + in[i].y + in[i].z + in[i].w;
  return sum;
}
KERNEL sum_atomic_per_thread(const float4* in, float* total, int count) { atomicAdd(total, sum_of_share(in, count)); }
KERNEL sum_atomic_per_block(const float4* in, float* total, int count) {
  const float sum = block_sum(sum_of_share(in, count));
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

KERNEL row_sums_by_tree(const float4* in, float* out) {
  __shared__ float partial[1024];
  const float4 v = in[thread_index()];
  partial[threadIdx.x] = v.x + v.y + v.z + v.w;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}
KERNEL row_sums_by_shuffles(const float4* in, float* out) {
  float sum = 0;
  for (int i = threadIdx.x % 32; i < 1024; i += 32) {
    const float4 v = in[thread_index() / 32 * 1024 + i];
    sum += v.x + v.y + v.z + v.w;
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) out[thread_index() / 32] = sum;
}

// Those below are held out.

// Each thread keeps its last 32 values.
template <int kThreadStride, int kSlotStride>
__device__ inline void echo(const float* in, float* out, int steps, int delay) {
  __shared__ float history[256 * 32];
  float* const own = history + threadIdx.x * kThreadStride;
  float x = in[thread_index()];
  for (int slot = 0; slot < 32; ++slot) own[slot * kSlotStride] = x;
  for (int step = 0; step < steps; ++step) {
    x = 0.5f * x + 0.4f * own[(step + delay) % 32 * kSlotStride];
    own[step % 32 * kSlotStride] = x;
  }
  out[thread_index()] = x;
}
KERNEL echo_by_thread(const float* in, float* out, int steps, int delay) { echo<32, 1>(in, out, steps, delay); }
KERNEL echo_by_slot(const float* in, float* out, int steps, int delay) { echo<1, 256>(in, out, steps, delay); }

template <int kCapacity>
__device__ inline void reverse_blocks(const float4* in, float4* out) {
  __shared__ float4 staged[kCapacity];
  staged[threadIdx.x] = in[thread_index()];
  __syncthreads();
  out[thread_index()] = staged[blockDim.x - 1 - threadIdx.x];
}
KERNEL reverse_with_room_to_spare(const float4* in, float4* out) { reverse_blocks<3072>(in, out); }
KERNEL reverse(const float4* in, float4* out) { reverse_blocks<128>(in, out); }

KERNEL newton_steps(const int* steps, const float* in, float* out) {
  const float square = in[thread_index()] + 1;
  float x = 1;
  for (int i = 0; i < steps[thread_index()]; ++i) x = x * (1.5f - 0.5f * square * x * x);
  out[thread_index()] = x;
}

KERNEL product_in_tiles(const __half* a, const __half* b, float* c, int n) {
  __shared__ float left[32][32];
  __shared__ float right[32][32];
  const int row = blockIdx.y * 32 + threadIdx.y;
  const int column = blockIdx.x * 32 + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < n; start += 32) {
    left[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
// Four warps compute 64 by 64.
KERNEL product_by_wmma(const __half* a, const __half* b, float* c, int n) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) __half left[64][72];
  __shared__ alignas(32) __half right[64][72];
  const int row = threadIdx.x / 64 * 32;
  const int column = threadIdx.x / 32 % 2 * 32;
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto& sum : sums) fill_fragment(sum, 0);
  for (int start = 0; start < n; start += 64) {
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      const int y = part * 16 + threadIdx.x / 8;
      const int x = threadIdx.x % 8 * 8;
      reinterpret_cast<uint4&>(left[y][x]) = reinterpret_cast<const uint4&>(a[(blockIdx.y * 64 + y) * n + start + x]);
      reinterpret_cast<uint4&>(right[y][x]) = reinterpret_cast<const uint4&>(b[(start + y) * n + blockIdx.x * 64 + x]);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      fragment<matrix_a, 16, 16, 16, __half, row_major> from_left;
      fragment<matrix_b, 16, 16, 16, __half, row_major> from_right;
      load_matrix_sync(from_left, &left[row + i / 2 % 2 * 16][i / 4 * 16], 72);
      load_matrix_sync(from_right, &right[i / 4 * 16][column + i % 2 * 16], 72);
      mma_sync(sums[i % 4], from_left, from_right, sums[i % 4]);
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    float* const corner = c + (blockIdx.y * 64 + row + i / 2 * 16) * n + blockIdx.x * 64 + column + i % 2 * 16;
    store_matrix_sync(corner, sums[i], n, mem_row_major);
  }
}

// Running sums over the fours of each row of 4,096.
KERNEL scan_by_doubling(const float4* in, float* out) {
  __shared__ float sums[1024];
  const float4 v = in[thread_index()];
  sums[threadIdx.x] = v.x + v.y + v.z + v.w;
  for (int distance = 1; distance < 1024; distance *= 2) {
    __syncthreads();
    const float before = threadIdx.x >= distance ? sums[threadIdx.x - distance] : 0;
    __syncthreads();
    sums[threadIdx.x] += before;
  }
  out[thread_index()] = sums[threadIdx.x];
}
KERNEL scan_by_shuffles(const float4* in, float* out) {
  float carried = 0;
#pragma unroll 4
  for (int step = 0; step < 32; ++step) {
    const int i = thread_index() / 32 * 1024 + step * 32 + threadIdx.x % 32;
    const float4 v = __ldg(in + i);
    float sum = v.x + v.y + v.z + v.w;
    for (int distance = 1; distance < 32; distance *= 2) {
      const float before = __shfl_up_sync(~0u, sum, distance);
      if (threadIdx.x % 32 >= distance) sum += before;
    }
    out[i] = carried + sum;
    carried += __shfl_sync(~0u, sum, 31);
  }
}
