"""One fresh process of repeatability.py: times each workload with each peer, and writes the figures as JSON.

It imports everything and then waits for a line, so that starting up does not hold the GPU.
"""

from __future__ import annotations

import functools
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cuda.bench
import cupy
import gpt2_in_jax
import torch
import triton.testing
import warpgauge
from load import prepare_card

Launch = Callable[[], object]
GPT2 = "GPT-2 step"
NVBENCH_TIMEOUT_S = 2


def product(m: int, n: int, k: int, dtype: Any) -> Launch:
    a, b = (torch.rand(shape, dtype=dtype, device="cuda") * 2 - 1 for shape in [(m, k), (k, n)])
    return functools.partial(torch.mm, a, b, out=torch.empty(m, n, dtype=dtype, device="cuda"))


def copy(size: int) -> Launch:
    kernel = cupy.RawKernel((Path(__file__).parent / "copy.cu").read_text(), "copy")
    source = torch.rand(size // 4, device="cuda")
    target = torch.zeros_like(source)
    stream_at = functools.cache(cupy.cuda.ExternalStream)

    def launch() -> None:
        stream = stream_at(torch.cuda.current_stream().cuda_stream)
        kernel((size // 4096,), (256,), (source.data_ptr(), target.data_ptr()), stream=stream)

    return launch


def on_stream(address: int, launch: Launch) -> None:
    with torch.cuda.stream(torch.cuda.ExternalStream(address)):
        launch()


def event_loop_ns(launch: Launch, launches: int) -> float:
    """Ten warm-ups, then the mean of a fixed number of launches, each after an L2 flush."""
    flush = torch.empty(torch.cuda.get_device_properties(0).L2_cache_size, dtype=torch.int8, device="cuda")
    pairs = [(torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)) for _ in range(launches)]
    for _ in range(10):
        launch()
    for start, end in pairs:
        flush.zero_()
        start.record()
        launch()
        end.record()
    torch.cuda.synchronize()
    return 1e6 * statistics.fmean(start.elapsed_time(end) for start, end in pairs)


class Trial:
    def __init__(self, state: str) -> None:
        self.state = state
        self.figures: dict[str, dict[str, dict[str, float]]] = {}
        self.started = 0.0

    def begin(self) -> None:
        prepare_card(self.state)
        self.started = time.perf_counter()

    def end(self, timer: str, workload: str, ns: float) -> None:
        self.figures.setdefault(timer, {})[workload] = {"ns": ns, "seconds": time.perf_counter() - self.started}

    def run_nvbench(self, workloads: dict[str, Launch], report: Path) -> None:
        def benchmark(name: str, state: Any) -> None:
            def launcher(launch: Any) -> None:
                on_stream(launch.get_stream().addressof(), workloads[name])

            # The first launch on a stream allocates, which nvbench's gate does not survive.
            on_stream(state.get_stream().addressof(), workloads[name])
            self.begin()
            state.exec(launcher, batched=False, sync=name == GPT2)
            self.end("nvbench", name, 0)

        for name in workloads:
            cuda.bench.register(lambda state, name=name: benchmark(name, state)).set_name(name)
        cuda.bench.run_all_benchmarks(
            ["nvbench", "--timeout", str(NVBENCH_TIMEOUT_S), "--json", str(report), "--quiet"]
        )
        for result in json.loads(report.read_text())["benchmarks"]:
            summaries = {summary["tag"]: summary for summary in result["states"][0]["summaries"]}
            seconds = summaries["nv/cold/time/gpu/mean"]["data"][0]["value"]
            self.figures["nvbench"][result["name"]]["ns"] = 1e9 * float(seconds)


def main(state: str, scratch: Path, output: Path, with_gpt2: bool) -> None:
    sys.stdin.readline()
    torch.backends.cuda.matmul.allow_tf32 = False
    workloads: dict[str, Launch] = {
        "f16 256^3": product(256, 256, 256, torch.float16),
        "f32 1024x1024x2048": product(1024, 1024, 2048, torch.float32),
        "bf16 4096^3": product(4096, 4096, 4096, torch.bfloat16),
        "bf16 8192^3": product(8192, 8192, 8192, torch.bfloat16),
        "copy 256 MiB": copy(2**28),
    }
    if with_gpt2:
        workloads[GPT2] = gpt2_in_jax.make_step(scratch / "gpt2.executable")
    trial = Trial(state)
    for name, launch in workloads.items():
        launch()
        trial.begin()
        trial.end("event loop", name, event_loop_ns(launch, 30 if name == GPT2 else 200))
        trial.begin()
        trial.end("do_bench", name, 1e6 * triton.testing.do_bench(launch, return_mode="median"))
    trial.run_nvbench(workloads, scratch / "nvbench.json")
    # The last two need CUPTI, which would slow the others' launches.
    for name, launch in workloads.items():
        if name != GPT2:
            trial.begin()
            trial.end("warpgauge's engine", name, warpgauge.measure(launch, device="gpu").median_ns)
    output.write_text(json.dumps(trial.figures))
    if with_gpt2:
        trial.begin()
        trial.end("JAX's profiler", GPT2, gpt2_in_jax.profiled_busy_ns(workloads[GPT2]))
        output.write_text(json.dumps(trial.figures))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), "--no-gpt2" not in sys.argv)
