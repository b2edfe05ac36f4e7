"""Four Triton kernels, each with its configurations and three shapes, for autotune.py."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import triton
import triton.language as tl

# Launches a kernel that is tuned, or one that is given a configuration's keywords.
Launch = Callable[..., object]


@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    inner = tl.arange(0, BK)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        left = tl.load(a + rows[:, None] * k + (start + inner)[None, :])
        right = tl.load(b + (start + inner)[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, heads, length, BM: tl.constexpr, BN: tl.constexpr):
    head = tl.program_id(1) * length * 64
    width = tl.arange(0, 64)[None, :]
    own = head + (tl.program_id(0) * BM + tl.arange(0, BM))[:, None] * 64 + width
    queries = tl.load(q + own)
    peak = tl.full((BM,), -1e30, tl.float32)
    norm = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, 64), tl.float32)
    for start in range(0, length, BN):
        others = head + (start + tl.arange(0, BN))[:, None] * 64 + width
        scores = tl.dot(queries, tl.trans(tl.load(k + others))) * 0.18033688
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, shrink = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        norm = norm * shrink + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), tl.load(v + others), total * shrink[:, None])
        peak = higher
    tl.store(out + own, (total / norm[:, None]).to(tl.float16))


@triton.jit
def rms_norm(x, weight, out, rows, width, BLOCK: tl.constexpr, ROWS: tl.constexpr):
    row = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * width
    squares = tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(0, width, BLOCK):
        at = start + tl.arange(0, BLOCK)[None, :]
        values = tl.load(x + row + at, at < width, 0).to(tl.float32)
        squares += values * values
    factor = tl.rsqrt(tl.sum(squares, 1) / width + 1e-6)[:, None]
    for start in range(0, width, BLOCK):
        at = start + tl.arange(0, BLOCK)[None, :]
        scaled = tl.load(x + row + at, at < width) * factor * tl.load(weight + at, at < width)
        tl.store(out + row + at, scaled.to(tl.float16), at < width)


@triton.jit
def gated_silu(x, gate, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, at < count).to(tl.float32)
    tl.store(out + at, (values * tl.sigmoid(values) * tl.load(gate + at, at < count)).to(tl.float16), at < count)


def configs(**axes: list[int]) -> list[Any]:
    chosen = [dict(zip(axes, values)) for values in itertools.product(*axes.values())]
    return [triton.Config(one, num_warps=one.pop("warps"), num_stages=one.pop("stages", 3)) for one in chosen]


def normal(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.float16)


def launcher(grid: Callable[[dict[str, int]], tuple[int, ...]], *arguments: object) -> Launch:
    return lambda kernel, **config: kernel[grid](*arguments, **config)


def matmul_of(m: int, n: int, k: int) -> Launch:
    return launcher(lambda it: (m // it["BM"], n // it["BN"]), normal(m, k), normal(k, n), normal(m, n), m, n, k)


def attention_of(heads: int, length: int) -> Launch:
    arrays = [normal(heads, length, 64) for _ in range(4)]
    return launcher(lambda it: (length // it["BM"], heads), *arrays, heads, length)


def rms_norm_of(rows: int, width: int) -> Launch:
    arrays = normal(rows, width), normal(width), normal(rows, width)
    return launcher(lambda it: (rows // it["ROWS"],), *arrays, rows, width)


def gated_silu_of(count: int) -> Launch:
    return launcher(lambda it: (triton.cdiv(count, it["BLOCK"]),), normal(count), normal(count), normal(count), count)


@dataclass
class Kernel:
    function: Any
    key: list[str]
    configs: list[Any]
    launch_of: Callable[..., Launch]
    shapes: list[tuple[int, ...]]


KERNELS = {
    "matmul": Kernel(
        matmul,
        ["m", "n", "k"],
        configs(BM=[64, 128], BN=[64, 128, 256], BK=[32, 64], warps=[4, 8], stages=[3, 4]),
        matmul_of,
        [(4096, 4096, 4096), (1024, 3072, 768), (256, 2048, 2048)],
    ),
    "attention": Kernel(
        attention,
        ["heads", "length"],
        configs(BM=[64, 128], BN=[32, 64, 128], warps=[4, 8], stages=[2, 3, 4]),
        attention_of,
        [(32, 2048), (96, 1024), (48, 256)],
    ),
    "rms_norm": Kernel(
        rms_norm,
        ["rows", "width"],
        configs(BLOCK=[256, 512, 1024, 2048, 4096], ROWS=[1, 2], warps=[2, 4, 8, 16]),
        rms_norm_of,
        [(4096, 4096), (16384, 1024), (512, 8192)],
    ),
    "gated_silu": Kernel(
        gated_silu,
        ["count"],
        configs(BLOCK=[128, 256, 512, 1024, 2048, 4096, 8192], warps=[1, 2, 4, 8, 16]),
        gated_silu_of,
        [(1 << 22,), (1 << 20,), (1 << 16,)],
    ),
}
