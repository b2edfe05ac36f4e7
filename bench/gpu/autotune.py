"""How quickly, how well and how steadily do `warpgauge.autotune` and Triton's autotuner pick a configuration?

Each of four kernels is tuned at three shapes, with nothing stored. A tuning's time is that of the first call.

The best comes from a long run with PyTorch's events: shuffled rounds behind a sleeping kernel, with rests,
and from a flushed L2 unless --cache says warm. It lasts 2.5 s, since events vary by 0.4 us. A pick is right within
1% of the best, or one step of the timer. Times depend on the arrays' addresses, so the run takes four sets in turn; the
last column says how often its own best on one set would be right.

From cold, each tuner compiles a kernel into an empty cache. Triton's tuner compiles on one core, so its four kernels
run side by side. Then fresh processes take turns on a warm cache; each tunes everything twice, and the first counts
for the time and for whether processes agree. It needs PyTorch and Triton.
"""

from __future__ import annotations

import argparse
import collections
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
# An installed package wins over the checkout's.
sys.path.append(str(HERE.parent.parent / "python"))

import torch  # noqa: E402
import triton  # noqa: E402
import warpgauge  # noqa: E402
from harness import print_table  # noqa: E402
from tuned_kernels import KERNELS, Kernel, Launch, gated_silu  # noqa: E402

TIMER_STEP_NS = 32
TRUTH_S = 2.5
SETS_OF_ARRAYS = 4
# After this many rounds, only those within this factor and time of the best go on, and those that a tuner picked.
SCREENINGS = {8: (1.05, 1000), 80: (1.02, 200)}
# Clock cycles of rest for each nanosecond of work, and for the host to get ahead of each launch.
RESTING, HEAD_START = 12, 120_000


def long_run(kernel: Kernel, launches: list[Launch], cache: str, picks: list[int]) -> list[list[float]]:
    """Each configuration's samples in ns; none if it does not fit the card."""
    flushed = torch.zeros(48 << 20, device="cuda")
    samples: list[list[float]] = [[] for _ in kernel.configs]
    keywords = [config.all_kwargs() for config in kernel.configs]
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in keywords]
    running = []
    for index, config in enumerate(keywords):
        try:
            launches[0](kernel.function, **config)
            running.append(index)
        except triton.OutOfResources:
            continue
    rests = [0] * len(keywords)
    done, until = 0, time.monotonic() + TRUTH_S
    while (done := done + 1) <= 2 * max(SCREENINGS) or time.monotonic() < until:
        torch.cuda._sleep(HEAD_START * (len(running) + 2))
        for index in random.sample(running, len(running)):
            torch.cuda._sleep(rests[index])
            if cache == "cold":
                flushed.sum()
            events[index][0].record()
            launches[(done - 1) % len(launches)](kernel.function, **keywords[index])
            events[index][1].record()
        torch.cuda.synchronize()
        for index in running:
            samples[index].append(round(1e6 * events[index][0].elapsed_time(events[index][1])))
            rests[index] = int(RESTING * min(samples[index][:3]))
        if done in SCREENINGS:
            factor, slack_ns = SCREENINGS[done]
            limit = factor * min(middle_mean(samples[index]) for index in running) + slack_ns
            running = [index for index in running if middle_mean(samples[index]) < limit or index in picks]
    return samples


def serve(role: str, cache: str) -> None:
    """Answers each line, which names a kernel and a shape."""
    # What any program pays for its first Triton kernel, whoever tunes it.
    triton.jit(gated_silu.fn)[(1,)](*[torch.zeros(8, device="cuda")] * 3, 8, BLOCK=8)
    torch.cuda.synchronize()
    print("null", flush=True)
    for line in sys.stdin:
        name, shape, picks = json.loads(line)
        kernel = KERNELS[name]
        launch = kernel.launch_of(*shape)
        if role == "truth":
            launches = [launch, *(kernel.launch_of(*shape) for _ in range(SETS_OF_ARRAYS - 1))]
            print(json.dumps(long_run(kernel, launches, cache, picks)), flush=True)
            continue
        options = {"cache": cache} if role == "warpgauge" else {}
        tuner: Any = warpgauge.autotune if role == "warpgauge" else triton.autotune
        tuned = tuner(kernel.configs, kernel.key, **options)(kernel.function)
        torch.cuda.synchronize()
        start = time.perf_counter()
        launch(tuned)
        torch.cuda.synchronize()
        answer = {"seconds": time.perf_counter() - start, "pick": kernel.configs.index(tuned.best_config)}
        print(json.dumps({**answer, "ms": [times[0] for times in tuned.configs_timings.values()]}), flush=True)


class Process:
    def __init__(self, role: str, cache: str, compiled: Path) -> None:
        command = [sys.executable, __file__, "--serve", role, "--cache", cache]
        environment = {**os.environ, "TRITON_CACHE_DIR": str(compiled)}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )

    def send(self, name: str, shape: tuple[int, ...], picks: Sequence[int] = ()) -> Process:
        print(json.dumps([name, shape, picks]), file=self.process.stdin, flush=True)
        return self

    def answer(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline() or sys.exit("a process died"))


def observe(options: argparse.Namespace, folder: Path, seen: dict[str, Any]) -> None:
    warm = folder / "warm"
    first = Process("warpgauge", options.cache, warm)
    cold_peers = {name: Process("triton", options.cache, folder / name) for name in KERNELS if not options.warm_only}
    truth, peer = Process("truth", options.cache, warm), Process("triton", options.cache, warm)
    fresh = [Process("warpgauge", options.cache, warm) for _ in range(options.processes)]
    for process in [first, *cold_peers.values(), truth, peer, *fresh]:
        process.answer()
    problems = [(name, shape) for name, kernel in KERNELS.items() for shape in kernel.shapes]
    seen["cold"] = {name: {"warpgauge": first.send(name, KERNELS[name].shapes[0]).answer()} for name in KERNELS}
    seen["problems"] = [{"name": name, "shape": shape, "warpgauge": [], "triton": []} for name, shape in problems]
    for role, processes in [("warpgauge", fresh), ("triton", [peer] * options.peer_trials), ("warpgauge", fresh)]:
        for process in processes:
            for problem, record in zip(problems, seen["problems"]):
                record[role].append(process.send(*problem).answer())
    for problem, record in zip(problems, seen["problems"]):
        picks = [one["pick"] for one in record["warpgauge"] + record["triton"]]
        record["truth"] = truth.send(*problem, picks).answer()
    for name, process in cold_peers.items():
        process.send(name, KERNELS[name].shapes[0])
    for name, process in cold_peers.items():
        seen["cold"][name]["triton"] = process.answer()


def middle_mean(samples: list[float]) -> float:
    cut = len(samples) // 4
    return statistics.fmean(sorted(samples)[cut : len(samples) - cut]) if samples else float("inf")


def print_scores(seen: dict[str, Any]) -> None:
    rows = []
    for record in seen["problems"]:
        times = list(map(middle_mean, record["truth"]))
        best = min(times)
        allowed = max(0.01 * best, TIMER_STEP_NS)
        row = [record["name"], "x".join(map(str, record["shape"])), len(times), f"{best / 1e3:.1f}"]
        seconds = {"triton": [one["seconds"] for one in record["triton"][:1]]}
        seconds["warpgauge"] = [one["seconds"] for one in record["warpgauge"][: seen["processes"]]]
        for role in ["warpgauge", "triton"]:
            lags = [times[one["pick"]] - best for one in record[role]]
            right = sum(lag <= allowed for lag in lags)
            row += (
                [f"{statistics.median(seconds[role]):.2f}", f"{right} of {len(lags)}", f"{max(lags) / best:.1%}"]
                if lags
                else [""] * 3
            )
        picks = collections.Counter(one["pick"] for one in record["warpgauge"][: seen["processes"]])
        speedup = f"{seconds['triton'][0] / statistics.median(seconds['warpgauge']):.0f}" if record["triton"] else ""
        on_one_set = [
            [middle_mean(samples[first::SETS_OF_ARRAYS]) for samples in record["truth"]]
            for first in range(SETS_OF_ARRAYS)
        ]
        attainable = sum(times[own.index(min(own))] - best <= allowed for own in on_one_set)
        rows.append(
            [*row, speedup, f"{max(picks.values())} of {sum(picks.values())}", f"{attainable} of {SETS_OF_ARRAYS}"]
        )
    figures = ["Seconds", "Right", "Worst"]
    header = ["Kernel", "Shape", "Configurations", "Best, us", *figures, *(f"Triton: {one}" for one in figures)]
    print(seen["card"], end="\n\n")
    print_table([*header, "Times faster", "Same pick", "A long run's pick"], rows)
    cold = [
        [name, *(f"{both[role]['seconds']:.1f}" for role in ["warpgauge", "triton"] if role in both)]
        for name, both in seen["cold"].items()
    ]
    print()
    print_table(["From cold", "Seconds", "Triton"], cold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=10)
    parser.add_argument("--peer-trials", type=int, default=1, help="of Triton's tuner, which takes a minute for each")
    parser.add_argument("--warm-only", action="store_true", help="leave out Triton's tuning from cold")
    parser.add_argument("--cache", choices=["cold", "warm"], default="cold")
    parser.add_argument("--save", type=Path, help="write every figure to this file")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.serve, options.cache)
    card = f"{torch.cuda.get_device_name()}, GPU-{torch.cuda.get_device_properties(0).uuid}"
    seen = {"card": card, "processes": options.processes}
    with tempfile.TemporaryDirectory() as folder:
        try:
            observe(options, Path(folder), seen)
        finally:
            if options.save:
                options.save.write_text(json.dumps(seen))
    print_scores(seen)


if __name__ == "__main__":
    main()
