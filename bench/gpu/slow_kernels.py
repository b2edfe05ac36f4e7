"""Kernels in CUDA and Triton with one planted fault each, and a mended twin that computes the same.

The rules of `--explain` were written on the pairs that are not `held_out`, and frozen before those were written.
"""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import torch
import triton
import triton.language as tl

Launch = Callable[[], Any]


@dataclass(frozen=True)
class Pair:
    name: str
    kind: str
    held_out: bool
    # Gives the slow launch and the mended one.
    make: Callable[[Cuda], tuple[Launch, Launch]]


PAIRS: list[Pair] = []


def pair(kind: str, held_out: bool = False) -> Callable[[Callable[[Cuda], tuple[Launch, Launch]]], None]:
    return lambda make: PAIRS.append(Pair(make.__name__, kind, held_out, make))


def compile_cuda(cubin: Path, architecture: str = "native") -> None:
    source = Path(__file__).with_suffix(".cu")
    subprocess.run(["nvcc", "-cubin", "-lineinfo", f"-arch={architecture}", "-o", cubin, source], check=True)


class Cuda:
    """Binds the kernels of slow_kernels.cu to their arguments."""

    def __init__(self, cubin: Path) -> None:
        self.module = cupy.RawModule(path=str(cubin))
        card = torch.cuda.get_device_properties(0)
        self.multiprocessors: int = card.multi_processor_count
        self.shared_bytes: int = card.shared_memory_per_multiprocessor

    def __call__(self, name: str, grid: Any, block: Any, *arguments: Any, shared: int = 0) -> Launch:
        kernel = self.module.get_function(name)
        if shared:
            kernel.max_dynamic_shared_size_bytes = shared
        values = tuple(np.uint64(a.data_ptr()) if torch.is_tensor(a) else np.int32(a) for a in arguments)
        grid, block = (size if isinstance(size, tuple) else (size,) for size in (grid, block))

        def launch(keeps_alive: Any = arguments) -> None:
            kernel(grid, block, values, shared_mem=shared)

        return launch


def rand(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.rand(*shape, device="cuda").to(dtype)


@pair("uncoalesced")
def strided_stores(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = ((128, 128), (32, 8), rand(4096, 4096), rand(4096, 4096), 4096)
    return cuda("transpose_direct", *rest), cuda("transpose_padded", *rest)


@triton.jit
def double_lines(x, y, line_stride, element_stride, LENGTH: tl.constexpr):
    offsets = tl.program_id(0) * line_stride + tl.arange(0, LENGTH) * element_stride
    tl.store(y + offsets, 2 * tl.load(x + offsets))


@pair("uncoalesced")
def program_per_column(_: Cuda) -> tuple[Launch, Launch]:
    n = 4096
    x, y = rand(n, n), rand(n, n)
    return lambda: double_lines[(n,)](x, y, 1, n, n), lambda: double_lines[(n,)](x, y, n, 1, n)


@pair("bank_conflicts")
def unpadded_tile(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = ((128, 128), (32, 8), rand(4096, 4096), rand(4096, 4096), 4096)
    return cuda("transpose_unpadded", *rest), cuda("transpose_padded", *rest)


@pair("spill")
def tight_launch_bounds(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (8192, 256, rand(2**21), rand(2**21), 32)
    return cuda("mix_in_32_registers", *rest), cuda("mix", *rest)


@triton.jit
def product(a, b, c, N: tl.constexpr, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, PRECISION: tl.constexpr):
    rows = tl.program_id(0) * TM + tl.arange(0, TM)
    columns = tl.program_id(1) * TN + tl.arange(0, TN)
    total = tl.zeros((TM, TN), tl.float32)
    for k in range(0, N, TK):
        inner = k + tl.arange(0, TK)
        left = tl.load(a + rows[:, None] * N + inner[None, :])
        right = tl.load(b + columns[None, :] * N + inner[:, None])
        total = tl.dot(left, right, total, input_precision=PRECISION)
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(c.dtype.element_ty))


def bound_product(n: int, dtype: torch.dtype, tile: tuple[int, int, int], precision: str, warps: int) -> Launch:
    a, b, c = (rand(n, n, dtype=dtype) for _ in range(3))
    return lambda: product[(n // tile[0], n // tile[1])](a, b, c, n, *tile, precision, num_warps=warps)


@pair("spill")
def tile_too_large(_: Cuda) -> tuple[Launch, Launch]:
    slow, mended = (bound_product(4096, torch.float16, (128, 256, 64), "tf32", warps) for warps in (4, 8))
    return slow, mended


@pair("low_occupancy")
def unused_shared_memory(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = ("scale", 2**16, 128, rand(2**25), rand(2**25), 2**23)
    return cuda(*rest, shared=cuda.shared_bytes * 2 // 5), cuda(*rest)


@pair("small_grid")
def sixteen_blocks(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (1024, rand(2**24), rand(2**24), 2**22)
    return cuda("scale", 16, *rest), cuda("scale", 4096, *rest)


@triton.jit
def partial_sums(x, sums, share, BLOCK: tl.constexpr):
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, share, BLOCK):
        total += tl.load(x + tl.program_id(0) * share + start + tl.arange(0, BLOCK))
    tl.store(sums + tl.program_id(0), tl.sum(total))


@pair("small_grid")
def few_programs(_: Cuda) -> tuple[Launch, Launch]:
    x, sums = rand(2**25), rand(2048)
    return (
        lambda: partial_sums[(32,)](x, sums, 2**20, 4096, num_warps=8),
        lambda: partial_sums[(2048,)](x, sums, 2**14, 4096, num_warps=8),
    )


@pair("tail")
def one_block_too_many(cuda: Cuda) -> tuple[Launch, Launch]:
    blocks = 2 * cuda.multiprocessors + 4
    rest = (rand(blocks * 1024), blocks * 1024, 10_000)
    return cuda("iterate_map", blocks, 1024, *rest), cuda("iterate_map", blocks * 8, 128, *rest)


@pair("divergence")
def branch_on_thread(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (8192, 256, rand(2**21), rand(2**21), 512)
    return cuda("branch_by_thread", *rest), cuda("branch_by_warp", *rest)


@pair("f64")
def double_constants(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (2**14, 256, rand(2**24), rand(2**24))
    return cuda("gelu_double_constants", *rest), cuda("gelu_float_constants", *rest)


@pair("no_tensor_cores")
def ieee_product(_: Cuda) -> tuple[Launch, Launch]:
    slow, mended = (bound_product(2048, torch.float32, (128, 128, 32), p, 8) for p in ("ieee", "tf32"))
    return slow, mended


@pair("narrow_loads")
def byte_per_thread(cuda: Cuda) -> tuple[Launch, Launch]:
    x, y = rand(2**24), rand(2**24)
    return cuda("invert_bytes", 2**18, 256, x, y), cuda("invert_vectors", 2**14, 256, x, y)


@triton.jit
def add(x, y, z, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(z + offsets, tl.load(x + offsets) + tl.load(y + offsets))


@pair("narrow_loads")
def half_per_thread(_: Cuda) -> tuple[Launch, Launch]:
    x, y, z = (rand(2**25, dtype=torch.float16) for _ in range(3))
    return lambda: add[(2**17,)](x, y, z, 256, num_warps=8), lambda: add[(2**14,)](x, y, z, 2048, num_warps=8)


@pair("atomics")
def atomic_per_thread(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (1024, 256, rand(2**25), rand(1), 2**23)
    return cuda("sum_atomic_per_thread", *rest), cuda("sum_atomic_per_block", *rest)


@pair("barriers")
def tree_reduction(cuda: Cuda) -> tuple[Launch, Launch]:
    x, sums = rand(8192, 4096), rand(8192)
    return cuda("row_sums_by_tree", 8192, 1024, x, sums), cuda("row_sums_by_shuffles", 1024, 256, x, sums)


@pair("bank_conflicts", held_out=True)
def history_by_thread(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (4096, 256, rand(2**20), rand(2**20), 64, 11)
    return cuda("echo_by_thread", *rest), cuda("echo_by_slot", *rest)


@pair("low_occupancy", held_out=True)
def oversized_staging(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (2**16, 128, rand(2**25), rand(2**25))
    return cuda("reverse_with_room_to_spare", *rest), cuda("reverse", *rest)


@triton.jit
def relax(x, share, BLOCK: tl.constexpr):
    for start in range(0, share, BLOCK):
        offsets = tl.program_id(0) * share + start + tl.arange(0, BLOCK)
        value = tl.load(x + offsets)
        for _ in range(64):
            value = tl.exp2(-value)
        tl.store(x + offsets, value)


@pair("tail", held_out=True)
def programs_past_a_wave(cuda: Cuda) -> tuple[Launch, Launch]:
    programs = cuda.multiprocessors * 9 // 8
    x = rand(programs, 2**16)
    return (
        lambda: relax[(programs,)](x, 2**16, 2048, num_warps=16),
        lambda: relax[(programs * 32,)](x, 2**11, 2048, num_warps=16),
    )


@pair("divergence", held_out=True)
def unsorted_work(cuda: Cuda) -> tuple[Launch, Launch]:
    steps = (1000 * rand(2**21) ** 6).int()
    rest = (rand(2**21), rand(2**21))
    slow, mended = (cuda("newton_steps", 8192, 256, each, *rest) for each in (steps, steps.sort(descending=True)[0]))
    return slow, mended


@triton.jit
def mish(x, y, TYPE: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + offsets).to(TYPE)
    grown = tl.exp(2 * tl.log(1 + tl.exp(value)))
    tl.store(y + offsets, (value * (grown - 1) / (grown + 1)).to(tl.float32))


@pair("f64", held_out=True)
def cast_to_double(_: Cuda) -> tuple[Launch, Launch]:
    x, y = rand(2**24), rand(2**24)
    return lambda: mish[(2**14,)](x, y, tl.float64, 1024), lambda: mish[(2**14,)](x, y, tl.float32, 1024)


@pair("no_tensor_cores", held_out=True)
def halves_on_plain_cores(cuda: Cuda) -> tuple[Launch, Launch]:
    rest = (rand(2048, 2048, dtype=torch.float16), rand(2048, 2048, dtype=torch.float16), rand(2048, 2048), 2048)
    return cuda("product_in_tiles", (64, 64), (32, 32), *rest), cuda("product_by_wmma", (32, 32), 128, *rest)


@triton.jit
def column_sums(x, sums, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    total = tl.zeros((COLUMNS,), tl.float32)
    for row in tl.static_range(ROWS):
        total += tl.load(x + (tl.program_id(0) * ROWS + row) * COLUMNS + tl.arange(0, COLUMNS))
    tl.atomic_add(sums + tl.arange(0, COLUMNS), total, sem="relaxed")


@pair("atomics", held_out=True)
def atomic_per_row(_: Cuda) -> tuple[Launch, Launch]:
    x, sums = rand(2**15, 1024), rand(1024)
    return lambda: column_sums[(2**15,)](x, sums, 1, 1024), lambda: column_sums[(2**9,)](x, sums, 64, 1024)


@pair("barriers", held_out=True)
def doubling_scan(cuda: Cuda) -> tuple[Launch, Launch]:
    x, sums = rand(8192, 4096), rand(8192, 1024)
    return cuda("scan_by_doubling", 8192, 1024, x, sums), cuda("scan_by_shuffles", 1024, 256, x, sums)
