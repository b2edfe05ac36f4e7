"""How far a time on the CPU moves between fresh processes, and whether the intervals allow for it.

Each module or callable is timed in fresh processes, first on the machine as it is, and then beside programs that
spin. Processes are grouped by whether they saw other programs. "Spread" is the standard
deviation of the logarithm of their medians, which the floors must cover. "Held" counts the ordered pairs in which one's
interval holds the other's median, and "False alarms" those that `compare` calls slower or faster.

The second table has the false alarms of the modules by each way to compare them, by turns and without the spinners.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import BINARY, ROOT, print_table

Run = dict[str, Any]
MODULES = {
    "tanh of 64 Ki": "p = f32[65536] parameter(0)\n ROOT t = f32[65536] tanh(p)",
    "add of 4 Mi": "p = f32[4194304] parameter(0)\n ROOT a = f32[4194304] add(p, p)",
    "product of 384": "p = f32[384,384] parameter(0)\n"
    "ROOT d = f32[384,384] dot(p, p), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
}
CALLABLES = {
    "Python, sum of 10,000": "lambda: sum(range(10_000))",
    "Python, copy of 16 MiB": "bytearray(b'x' * 2**24).copy",
}
MEASURE = "import json, warpgauge; print(json.dumps(warpgauge.measure({}, device='cpu').to_dict()))"


def run_command(title: str, folder: Path) -> list[str]:
    (folder / "m.hlo").write_text(f"HloModule m\nENTRY e {{\n{MODULES[title]}\n}}\n")
    return [str(BINARY), "run", str(folder / "m.hlo"), "--device", "cpu", "--json"]


def time_once(title: str, folder: Path, *options: str) -> Run:
    if title in MODULES:
        command = [*run_command(title, folder), *options]
    else:
        command = [sys.executable, "-c", MEASURE.format(CALLABLES[title])]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    run: Run = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
    return run


def is_disturbed(run: Run) -> bool:
    return any(cause["kind"] == "other_process" for cause in run["benchmarks"][0]["trust"]["causes"])


def finds_change(command: list[str]) -> bool:
    return json.loads(subprocess.run(command, capture_output=True).stdout)["verdict"] in ("slower", "faster")


def false_alarm(old: Run, new: Run, folder: Path) -> bool:
    files = [folder / "old.json", folder / "new.json"]
    for file, run in zip(files, [old, new]):
        file.write_text(json.dumps(run))
    return finds_change([str(BINARY), "compare", *map(str, files), "--json"])


def alarms_among(runs: list[Run], folder: Path) -> str:
    alarms = [false_alarm(old, new, folder) for old, new in itertools.combinations(runs, 2)]
    return f"{sum(alarms)} of {len(alarms)}"


def alarms_by_method(title: str, count: int, folder: Path) -> list[object]:
    single, several, interleaved = [], [], []
    for _ in range(count):
        single.append(time_once(title, folder))
        several.append(time_once(title, folder, "--processes", "5"))
        interleaved.append(finds_change([*run_command(title, folder), "--against", str(folder / "m.hlo")]))
    return [title, alarms_among(single, folder), alarms_among(several, folder), f"{sum(interleaved)} of {count}"]


def figures(runs: list[Run], folder: Path) -> list[object]:
    times = [run["benchmarks"][0]["time"] for run in runs]
    medians = [time["median_ns"] for time in times]
    pairs = list(itertools.permutations(times, 2))
    held = sum(one["ci_low_ns"] <= other["median_ns"] <= one["ci_high_ns"] for one, other in pairs)
    return [
        len(runs),
        sum(run["benchmarks"][0]["trust"]["verdict"] == "trusted" for run in runs),
        f"{min(medians) / 1e3:.0f} to {max(medians) / 1e3:.0f} us",
        f"{statistics.stdev(map(math.log, medians)):.3f}",
        f"{held / len(pairs):.0%}",
        alarms_among(runs, folder),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=10)
    parser.add_argument("--spinners", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", default="", help="a part of the workloads' names")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs: dict[str, list[Run]] = {title: [] for title in [*MODULES, *CALLABLES] if options.only in title}
        for count in sorted({0, options.spinners}):
            load = [subprocess.Popen(["sh", "-c", "while kill -0 $PPID; do :; done"]) for _ in range(count)]
            try:
                for _, title in itertools.product(range(options.processes), runs):
                    runs[title].append(time_once(title, folder))
            finally:
                for spinner in load:
                    spinner.kill()
                    spinner.wait()
        rows = []
        for title, every in runs.items():
            groups = {"alone": [run for run in every if not is_disturbed(run)]}
            groups["disturbed"] = [run for run in every if is_disturbed(run)]
            if all(groups.values()):
                groups["all"] = every
            rows += [[title, kind, *figures(group, folder)] for kind, group in groups.items() if len(group) > 1]
        methods = [alarms_by_method(title, options.processes, folder) for title in runs if title in MODULES]
    print_table(["Workload", "Processes", "Count", "Trusted", "Medians", "Spread", "Held", "False alarms"], rows)
    print_table(["False alarms", "One process", "--processes 5", "--against"], methods)


if __name__ == "__main__":
    main()
