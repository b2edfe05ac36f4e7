"""How long `gemm` takes to give the result of one named CUTLASS kernel, from an empty cache. Needs a GPU and nvcc."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import BINARY, print_table

KERNELS = [
    "cutlass3x_sm90_tensorop_gemm_bf16_bf16_f32_bf16_bf16_128x256x64_2x1x1_0_tnn_align8"
    "_warpspecialized_cooperative_epi_tma",
    "cutlass_simt_sgemm_128x128_8x2_nn_align1",
]


def seconds_to_result(kernel: str) -> float:
    command = [str(BINARY), "gemm", "--m=4096", "--n=4096", "--k=4096", f"--kernels={kernel}", "--json"]
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        output = subprocess.check_output(command, env={**os.environ, "WARPGAUGE_CACHE_DIR": cache}, cwd=cache)
        seconds = time.perf_counter() - start
    [row] = json.loads(output)["benchmarks"]
    if row["status"] != "ok":
        sys.exit(row["error"])
    return seconds


if __name__ == "__main__":
    print_table(["Kernel", "Seconds"], [[kernel, f"{seconds_to_result(kernel):.0f}"] for kernel in KERNELS])
