"""Times GPU kernels from Python, with numbers you can trust. It imports no framework itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import jax as jax
from ._autotune import autotune
from ._bench import bench
from ._bench_result import BenchResult
from ._comparison import Comparison, compare
from ._digest import Digest, digest
from ._errors import Error, NoGpuError, NoWorkError
from ._findings import Finding
from ._measure import do_bench, measure
from ._measurement import Cause, Kernel, Measurement, save
from ._native import library as _library
from ._records import load_budget, load_findings, load_kernels, load_ops, load_results, load_stats, load_steps

# `jax` is left out, so that `from warpgauge import *` does not hide the real one.
__all__ = [
    "BenchResult",
    "Cause",
    "Finding",
    "Comparison",
    "Digest",
    "Error",
    "Kernel",
    "Measurement",
    "NoGpuError",
    "NoWorkError",
    "autotune",
    "bench",
    "compare",
    "digest",
    "do_bench",
    "load_budget",
    "load_findings",
    "load_kernels",
    "load_ops",
    "load_results",
    "load_stats",
    "load_steps",
    "measure",
    "save",
]

__version__: str


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name):
        if name != "__version__":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _library().warpgauge_version().decode()
