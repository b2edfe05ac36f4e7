"""How well a GPU time repeats in fresh processes: warpgauge beside nvbench, Triton's do_bench and an event loop.

Trials alternate an idle card and one that has just run 500 large products. Every timer starts from a cold L2.
It needs PyTorch, Triton, CuPy, JAX with its CUDA plugin, and cuda-bench. On an H200 each of the peers' processes
takes about 30 s, or 65 s with GPT-2.

The load ends just before each peer starts, but about a second before the command line does, since its process has to
start. "warpgauge's engine" is therefore the like-for-like column. nvbench runs with a timeout of 2 s.

Each process's interval is tried on the median of every other. "Limit" is the widest half-width that we want: the
largest of five times the spread, one timer step and 0.2%. The bf16 GEMMs exceed it on a steady card.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from harness import BINARY, ROOT, print_table  # noqa: E402

GPT2 = "GPT-2 step"
UNPINNED = "GPT-2 step, autotuned each time"
STATES = ["idle", "loaded"]
OURS = "warpgauge"

# By timer, then workload: one figure for each process.
Figures = dict[str, dict[str, list[dict[str, Any]]]]


def warpgauge(*arguments: object) -> Any:
    command = [BINARY, "run", HERE / "workloads.toml", "--json", *arguments]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout + result.stderr)
    return json.loads(result.stdout)


def save(options: argparse.Namespace, figures: Figures) -> None:
    if options.save:
        options.save.write_text(json.dumps(figures))


def run_ours(options: argparse.Namespace, scratch: Path, figures: Figures) -> None:
    names = [row["name"] for row in warpgauge("--list")["benchmarks"] if row["name"] != GPT2]
    pinned = ["--autotune-cache", str(scratch / "autotuning")]
    plan: list[tuple[str, int, list[str]]] = [(name, options.trials, ["--filter", name]) for name in names]
    plan += [(GPT2, options.gpt2_trials, ["--filter", GPT2, *pinned])]
    plan += [(UNPINNED, options.unpinned_trials, ["--filter", GPT2])]

    def record(name: str, row: Any) -> None:
        figure = {"ns": row["time"]["median_ns"], "seconds": row["time"]["measured_for_ns"] / 1e9, "row": row}
        figures.setdefault(OURS, {}).setdefault(name, []).append(figure)
        save(options, figures)

    # The process that fills the cache does its own autotuning.
    if options.gpt2_trials:
        record(UNPINNED, warpgauge("--filter", GPT2, *pinned)["benchmarks"][0])
    command = [sys.executable, str(HERE / "load.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as loader:
        assert loader.stdin and loader.stdout
        for trial in range(max(trials for _, trials, _ in plan)):
            for name, arguments in [(name, arguments) for name, trials, arguments in plan if trial < trials]:
                print(STATES[trial % 2], file=loader.stdin, flush=True)
                loader.stdout.readline()
                record(name, warpgauge(*arguments)["benchmarks"][0])


def run_peers(options: argparse.Namespace, scratch: Path, figures: Figures) -> None:
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "python")]))
    outputs = [scratch / f"peers{trial}.json" for trial in range(options.peer_trials)]
    flags = [] if options.gpt2_trials else ["--no-gpt2"]
    commands = [
        [sys.executable, HERE / "peers.py", STATES[trial % 2], scratch, output, *flags]
        for trial, output in enumerate(outputs)
    ]
    waiting = [
        subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=sys.stderr, env=environment)
        for command in commands
    ]
    for process, output in zip(waiting, outputs):
        process.communicate(b"go\n")
        if process.returncode != 0:
            print(f"a peer process ended with status {process.returncode}", file=sys.stderr)
        for timer, by_workload in (json.loads(output.read_text()) if output.exists() else {}).items():
            for name, figure in by_workload.items():
                figures.setdefault(timer, {}).setdefault(name, []).append(figure)
        save(options, figures)


def spread(results: list[dict[str, Any]], key: str = "ns") -> float:
    values = [float(result[key]) for result in results]
    return statistics.stdev(values) / statistics.fmean(values) if len(values) > 1 else float("nan")


def print_comparison(figures: Figures) -> None:
    names = list(dict.fromkeys(name for by_workload in figures.values() for name in by_workload))
    views: dict[str, Any] = {
        "Spread": lambda results: f"{spread(results):.3%} ({len(results)})",
        "Time, us": lambda results: f"{statistics.fmean(result['ns'] for result in results) / 1e3:.2f}",
        "Measuring, s (longest)": lambda results: "{:.2f} ({:.2f})".format(
            statistics.median(result["seconds"] for result in results), max(result["seconds"] for result in results)
        ),
    }
    for title, view in views.items():
        rows = [[name, *(view(seen[name]) if name in seen else "" for seen in figures.values())] for name in names]
        print_table([title, *figures], rows)
        print()


def print_causes(ours: dict[str, list[dict[str, Any]]]) -> None:
    """A time is cycles over a clock, so their spreads tell which of the two varied."""
    rows = []
    for name, results in ours.items():
        times = [result["row"]["time"] for result in results]
        if all("cycles" in time for time in times):
            rows.append([name, *(f"{spread(times, key):.3%}" for key in ["median_ns", "cycles", "clock_mhz"])])
    print_table(["Spread of", "Time", "Cycles", "Clock"], rows)
    print()


def print_coverage(ours: dict[str, list[dict[str, Any]]]) -> None:
    """Each result's interval is tried on the median of every other process."""
    rows = []
    held = tried = 0
    for name, results in ours.items():
        times = [result["row"]["time"] for result in results]
        hits = [a["ci_low_ns"] <= b["median_ns"] <= a["ci_high_ns"] for a in times for b in times if a is not b]
        widest = max((time["ci_high_ns"] - time["ci_low_ns"]) / 2 / time["median_ns"] for time in times)
        allowed = max(0.002, times[0]["timer_step_ns"] / min(time["median_ns"] for time in times), 5 * spread(results))
        trusted = sum(result["row"]["trust"]["verdict"] == "trusted" for result in results)
        rows.append(
            [name, f"{sum(hits)} of {len(hits)}", f"{widest:.3%}", f"{allowed:.3%}", f"{trusted} of {len(times)}"]
        )
        held += sum(hits)
        tried += len(hits)
    print_table(["Interval", "Holds", "Widest half", "Limit", "Trusted"], rows)
    print(f"\nPooled over {sum(map(len, ours.values()))} results, the interval holds {held / max(tried, 1):.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12, help="fresh processes for each GEMM and the copy")
    parser.add_argument(
        "--gpt2-trials",
        type=int,
        default=6,
        help="for GPT-2 with its autotuning kept; 0 leaves it out of the peers' too",
    )
    parser.add_argument("--unpinned-trials", type=int, default=0, help="for GPT-2 autotuned in each process")
    parser.add_argument("--peer-trials", type=int, default=6)
    parser.add_argument("--save", type=Path, help="write every figure here as JSON, after each process")
    parser.add_argument("--load", type=Path, help="only print the tables of what --save wrote")
    options = parser.parse_args()
    figures: Figures = json.loads(options.load.read_text()) if options.load else {}
    if not options.load:
        with tempfile.TemporaryDirectory() as scratch:
            run_ours(options, Path(scratch), figures)
            run_peers(options, Path(scratch), figures)
    print_comparison(figures)
    if OURS in figures:
        print_causes(figures[OURS])
        print_coverage(figures[OURS])


if __name__ == "__main__":
    main()
