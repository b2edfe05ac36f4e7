// A transpose through shared memory. With PAD = 0, a column of the tile lies in one bank.
extern "C" __global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][32 + PAD];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int row = 0; row < 32; row += 8) tile[y + row][x] = in[(top + y + row) * n + left + x];
  __syncthreads();
  for (int row = 0; row < 32; row += 8) out[(left + y + row) * n + top + x] = tile[x][y + row];
}

extern "C" __global__ void transpose_reference(const float* in, float* out, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  out[column * n + blockIdx.y] = in[blockIdx.y * n + column];
}
