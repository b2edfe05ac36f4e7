// Kernels with one planted fault each, and their mended twins. slow_kernels.py launches them.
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
