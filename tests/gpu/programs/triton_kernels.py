"""For ../test_autotune_gpu.py."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_into(x, total, count, WORK: tl.constexpr, TAG: tl.constexpr):
    """Takes a time in proportion to WORK. With a negative TAG it stops at 512."""
    tl.static_assert(WORK > 0)
    at = tl.arange(0, 1024)
    inside = at < (512 if TAG < 0 else count)
    values = tl.load(x + at, inside)
    factor = tl.load(x)
    for _ in range(WORK):
        values = values * factor
    tl.store(total + at, tl.load(total + at, inside) + values, inside)


@triton.jit
def copy_one_block(x, out, count, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < count), at < count)


def configs(**columns):
    return [triton.Config(dict(zip(columns, values))) for values in zip(*columns.values())]


def ones(count):
    return torch.ones(count, device="cuda" if torch.cuda.is_available() else "cpu")
