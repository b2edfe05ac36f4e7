"""Two Triton kernels for docs/guides/which-variant.md."""

from __future__ import annotations

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(x, out, width, BLOCK: tl.constexpr):
    at = tl.program_id(0) * width + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < width
    values = tl.load(x + at, inside, -float("inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(out + at, weights / tl.sum(weights), inside)


def softmax(x: torch.Tensor, block: int = 0) -> torch.Tensor:
    """A program for each row, which it holds whole."""
    out = torch.empty_like(x)
    block = block or triton.next_power_of_2(x.shape[1])
    softmax_rows[(len(x),)](x, out, x.shape[1], BLOCK=block, num_warps=max(2, min(16, block // 512)))
    return out


@triton.jit
def matmul_tiles(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """The tiles must divide the sizes."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        total = tl.dot(tl.load(a + rows * k + inner[None, :]), tl.load(b + inner[:, None] * n + columns), total)
    tl.store(c + rows * n + columns, total.to(c.dtype.element_ty))


def matmul(kernel: triton.KernelInterface, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """`kernel` is matmul_tiles under an autotuner."""
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    kernel[lambda tile: (m // tile["BM"], n // tile["BN"])](a, b, c, m, n, k)
    return c
