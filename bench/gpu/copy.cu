extern "C" __global__ void copy(const uint4* in, uint4* out) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  out[i] = in[i];
}
