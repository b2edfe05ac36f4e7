import torch
import warpgauge
from kernels import softmax


def by_hand(x):
    weights = (x - x.amax(1, keepdim=True)).exp()
    return weights / weights.sum(1, keepdim=True)


table = warpgauge.bench(
    {"torch": lambda x: x.softmax(1), "by hand": by_hand, "triton": softmax, "4096 wide": lambda x: softmax(x, 4096)},
    inputs=lambda n: torch.randn(4096, n, device="cuda"),
    over={"n": [1024, 4096, 12288]},
    bytes=lambda n: 2 * 4096 * n * 4,
)
