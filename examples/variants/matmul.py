import itertools

import torch
import triton
import warpgauge
from kernels import matmul_tiles

tiles = itertools.product([64, 128], [64, 128, 256], [32, 64], [4, 8])
configs = [triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=warps) for m, n, k, warps in tiles]
tuned = warpgauge.autotune(configs, key=["m", "n", "k"])(matmul_tiles)


def matmul(a, b):
    (m, k), n, c = a.shape, b.shape[1], a.new_empty(len(a), b.shape[1])
    tuned[lambda tile: (m // tile["BM"], n // tile["BN"])](a, b, c, m, n, k)
    return c


table = warpgauge.bench(
    {"cuBLAS": torch.matmul, "triton": matmul},
    inputs=lambda n: tuple(torch.randn(2, n, n, device="cuda", dtype=torch.float16)),
    over={"n": [1024, 2048, 4096]},
    flops=lambda n: 2 * n**3,
)
print(tuned.explain())
