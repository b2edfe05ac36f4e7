"""How long does a table of three variants by eight shapes take, and what does `gemm --race` save?

The kernels are compiled before the table is timed. The GEMM's candidates are cuBLASLt's first
algorithms, each with its sums split in many ways. It needs PyTorch and Triton.
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parent.parent / "examples")]
# An installed package wins over the checkout's.
sys.path.append(str(HERE.parent.parent / "python"))

import torch  # noqa: E402
import warpgauge  # noqa: E402
from harness import BINARY, print_table  # noqa: E402
from triton_kernels import softmax  # noqa: E402

WIDTHS = [256, 512, 1024, 2048, 3072, 4096, 8192, 12288]
GEMM = ["gemm", "--m=1024", "--n=1024", "--k=4096", "--A=f32", "--algorithms=2", "--split_k_slices=1:50", "--json"]


def by_hand(x: Any) -> Any:
    weights = (x - x.amax(1, keepdim=True)).exp()
    return weights / weights.sum(1, keepdim=True)


def time_table() -> None:
    for width in WIDTHS:
        softmax(torch.zeros(1, width, device="cuda"))
    start = time.perf_counter()
    warpgauge.bench(
        {"torch": lambda x: x.softmax(1), "by hand": by_hand, "triton": softmax},
        inputs=lambda n: torch.randn(4096, n, device="cuda"),
        over={"n": WIDTHS},
        bytes=lambda n: 2 * 4096 * n * 4,
    )
    print(f"\nThe table took {time.perf_counter() - start:.1f} s.\n")


def time_sweeps() -> None:
    sweeps = {
        title: [
            row for row in json.loads(subprocess.check_output([BINARY, *GEMM, *flags]))["benchmarks"] if "time" in row
        ]
        for title, flags in [("In full", []), ("--race", ["--race"])]
    }
    places = {row["name"]: row["rank"]["place"] for row in sweeps["In full"]}
    rows = []
    for title, timed in sweeps.items():
        winner = min(timed, key=lambda row: (row["rank"]["place"], row["time"]["median_ns"]))
        seconds = [sum(row["time"]["measured_for_ns"] for row in timed), sum(row["elapsed_ns"] for row in timed)]
        rows.append([title, len(timed), *(f"{ns / 1e9:.1f}" for ns in seconds), winner["name"], places[winner["name"]]])
    print_table(["", "Candidates", "Measuring, s", "With the checks, s", "Winner", "Its place in full"], rows)


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, GPU-{torch.cuda.get_device_properties(0).uuid}\n")
    time_table()
    time_sweeps()
