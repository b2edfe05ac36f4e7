"""Does `compare` lead to the right choice between two functions? Triton's do_bench is scored on the same pairs.

Each truth is taken before CUPTI is loaded, by turns and on a rested card: a plain loop; a graph of many calls for two
short kernels; or a graph over many sets of arrays for cold work. A change within the pair's band counts as none, and
then a verdict is right unless it points the other way, or the function is unchanged.
Triton has no verdict, so its ratio is read by the same band.

CUPTI cannot be shut down once it has recorded a graph, and then slows every launch. So the pairs with a graph come
last, and after them the other host-bound functions are measured again, for 0.3 s; both figures of the loop are printed.

Then some unchanged host-bound functions are measured in fresh processes, and every two of those are compared.
It needs PyTorch, Triton and nvcc.
"""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
# An installed package wins over the checkout's.
sys.path.append(str(HERE.parent.parent / "python"))

import torch  # noqa: E402
import triton.testing  # noqa: E402
import warpgauge  # noqa: E402
from decision_pairs import Function, Maker, Pair, graph_of, mlp, on, pairs, softmax_by_hand, triton_steps  # noqa: E402
from harness import print_table  # noqa: E402

BANDS = {"host": 0.05, "gaps": 0.02, "device": 0.015}
LOOP_S = 0.02
# Like the loop of a burst, the truth leaves the power limit out.
REST_S = 0.08
ROUNDS = 3
CALLS_IN_A_GRAPH = 24
SETS_OF_ARRAYS = 12
UNCHANGED = {"MLP": mlp(10), "softmax": on(softmax_by_hand, (64, 512)), "one kernel": triton_steps(100)}


def loop_ns(function: Function) -> float:
    def mean_s(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            function()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    time.sleep(REST_S)
    return 1e9 * mean_s(max(16, round(LOOP_S / mean_s(16))))


def truth_timer(how: str, function: Function, make: Maker) -> Callable[[], float]:
    if how == "loop":
        return lambda: loop_ns(function)
    functions = [make() for _ in range(SETS_OF_ARRAYS)] if how == "rotating" else [function]

    def calls() -> None:
        for each in itertools.islice(itertools.cycle(functions), CALLS_IN_A_GRAPH):
            each()

    replay = graph_of(calls)
    return lambda: loop_ns(replay) / CALLS_IN_A_GRAPH


def by_turns(timers: list[Callable[[], float]]) -> list[float]:
    rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds)]


def timed(timer: Callable[..., Any], function: Function) -> tuple[Any, float]:
    start = time.perf_counter()
    return timer(function), time.perf_counter() - start


def observe(pair: Pair, functions: list[Function]) -> dict[str, Any]:
    """All that must come before CUPTI."""
    truths = by_turns([truth_timer(pair.truth, *side) for side in zip(functions, [pair.old, pair.new])])
    loops = truths if pair.truth == "loop" else [loop_ns(function) for function in functions]
    peers = [1e6 * triton.testing.do_bench(function, return_mode="median") for function in functions]
    facts = {"name": pair.name, "bound": pair.bound, "is_unchanged": pair.old is pair.new}
    return {**facts, "truth_ns": truths, "plain_loop_ns": loops, "triton_ns": peers}


def add_ours(functions: list[Function], record: dict[str, Any]) -> None:
    measurements, record["measure_s"] = zip(*(timed(warpgauge.measure, function) for function in functions))
    record["rows"] = [measurement.to_dict()["benchmarks"][0] for measurement in measurements]
    record["loop_ns"] = record["loop_after_graph_ns"] = [measurement.loop_ns for measurement in measurements]
    record["change"] = warpgauge.compare(*measurements).to_dict()["benchmarks"][0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        record["do_bench_s"] = timed(warpgauge.do_bench, functions[0])[1]


def direction(times: list[float], band: float) -> str:
    ratio = times[1] / times[0]
    return "slower" if ratio > 1 + band else "faster" if ratio < 1 / (1 + band) else "same"


def score(verdict: str, record: dict[str, Any]) -> str:
    truth = direction(record["truth_ns"], BANDS[record["bound"]])
    if record["is_unchanged"]:
        return "false alarm" if verdict in ("slower", "faster") else "right"
    if verdict in ("slower", "faster"):
        return "right" if verdict == direction(record["truth_ns"], 0) else "wrong sign"
    return "right" if truth == "same" else "missed"


def print_scores(records: list[dict[str, Any]]) -> None:
    def change(times: list[float]) -> str:
        return f"{times[1] / times[0] - 1:+.1%}"

    rows = []
    for record in records:
        ours = record["change"]
        peer = direction(record["triton_ns"], BANDS[record["bound"]])
        rows.append(
            [
                record["name"],
                "{:.1f} to {:.1f} us".format(*(ns / 1e3 for ns in record["truth_ns"])),
                change(record["truth_ns"]),
                "/".join(row["time"].get("limited_by", "") for row in record["rows"]),
                f"{ours['verdict']}, {ours['metric']} {ours['ratio'] - 1:+.1%}",
                score(ours["verdict"], record),
                change(record["triton_ns"]),
                score(peer, record),
            ]
        )
    print_table(["Pair", "Truth", "", "Limited by", "warpgauge", "", "Triton", ""], rows)
    for who, column in [("warpgauge", 5), ("Triton", 7)]:
        scores = [row[column] for row in rows]
        print(f"{who}: {scores.count('right')} of {len(rows)} right, {scores.count('wrong sign')} with the wrong sign.")
    for when, key in [("at first", "loop_ns"), ("after a graph", "loop_after_graph_ns")]:
        ratios = [ours / plain for one in records for ours, plain in zip(one[key], one["plain_loop_ns"])]
        near = sum(abs(ratio - 1) <= 0.1 for ratio in ratios)
        extremes = f"from {min(ratios):.2f}x to {max(ratios):.2f}x"
        print(f"loop_ns is within 10% of the plain loop for {near} of {len(ratios)} {when}, {extremes}.")
    measure_s = statistics.median(seconds for record in records for seconds in record["measure_s"])
    do_bench_s = statistics.median(record["do_bench_s"] for record in records)
    print(f"At the median measure takes {measure_s:.2f} s, and do_bench {do_bench_s:.2f} s.\n")


def run_fresh_process(folder: Path) -> None:
    """All start up together, and each then waits for a line."""
    functions = {name: make() for name, make in UNCHANGED.items()}
    for function in functions.values():
        function()
    torch.cuda.synchronize()
    print("ready", flush=True)
    sys.stdin.readline()
    warpgauge.save([warpgauge.measure(function, name=name) for name, function in functions.items()], folder)


def print_false_alarms(folders: list[Path]) -> None:
    changes = [row for two in itertools.combinations(folders, 2) for row in warpgauge.compare(*two).benchmarks]
    rows = []
    for index, name in enumerate(UNCHANGED):
        times = [json.loads((folder / "results.json").read_text())["benchmarks"][index]["time"] for folder in folders]
        loops = [time["loop_ns"] for time in times]
        verdicts = [change["verdict"] for change in changes if change["name"] == name]
        alarms = verdicts.count("slower") + verdicts.count("faster")
        rows.append([name, f"{statistics.stdev(loops) / statistics.fmean(loops):.1%}", f"{alarms} of {len(verdicts)}"])
    print_table(["Unchanged, in fresh processes", "Spread of the loop", "Called slower or faster"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=12, help="fresh ones, for the false alarms")
    parser.add_argument("--save", type=Path, help="write every figure into this folder")
    parser.add_argument("--wait", action="store_true", help="set everything up, and start timing at a line of input")
    parser.add_argument("--fresh", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fresh:
        return run_fresh_process(options.fresh)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.save or Path(scratch)
        folders = [folder / f"process{index}" for index in range(options.processes)]
        commands = [[sys.executable, __file__, "--fresh", str(each)] for each in folders]
        waiting = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for command in commands]
        made = [(pair, [pair.old(), pair.new()]) for pair in sorted(pairs(), key=lambda pair: pair.has_graph)]
        for _, functions in made:
            for function in 4 * functions:
                function()
        if not all(process.stdout and process.stdout.readline() for process in waiting):
            sys.exit("a process failed to start")
        if options.wait:
            input("Ready.\n")

        records = [observe(pair, functions) for pair, functions in made]
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for (_, functions), record in zip(made, records):
                add_ours(functions, record)
            for (pair, functions), record in zip(made, records):
                if pair.bound != "device" and not pair.has_graph:
                    record["loop_after_graph_ns"] = [warpgauge.measure(one, max_time=0.3).loop_ns for one in functions]
        finally:
            (folder / "pairs.json").write_text(json.dumps(records))
        print(f"{torch.cuda.get_device_name()}, GPU-{torch.cuda.get_device_properties(0).uuid}\n")
        print_scores(records)
        for process in waiting:
            process.communicate(b"go\n")
        if len(folders) > 1:
            print_false_alarms(folders)


if __name__ == "__main__":
    main()
