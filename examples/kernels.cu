// y = a x + y, with each thread taking UNROLL groups of four elements.
template <int kUnroll>
__global__ void saxpy(float a, const float4* __restrict__ x, float4* __restrict__ y, int n) {
  const int first = blockIdx.x * blockDim.x * kUnroll + threadIdx.x;
#pragma unroll
  for (int step = 0; step < kUnroll; ++step) {
    const int i = first + step * blockDim.x;
    if (i >= n / 4) return;
    const float4 in = x[i];
    const float4 out = y[i];
    y[i] = make_float4(a * in.x + out.x, a * in.y + out.y, a * in.z + out.z, a * in.w + out.w);
  }
}

__global__ void saxpy_reference(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
