"""Does `--explain` put a planted fault first, is its estimate what mending it gains, and how does Nsight Compute do?

Each slow kernel of slow_kernels.py is timed twice, on new arrays, and then it and its twin are timed and explained. The
second time is a control for the third. The findings without counters are those of the same launches, from their
recordings with the counters taken out. It needs a GPU that allows counters, nvcc, PyTorch, Triton and CuPy, and for
--ncu Nsight Compute.
"""

from __future__ import annotations

import argparse
import csv
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import torch
import warpgauge
from harness import BINARY, print_table
from slow_kernels import PAIRS, Cuda, Launch, Pair, compile_cuda

Row = dict[str, Any]
# Ours, with Nsight Compute's metric and how much one of those is.
COUNTS = {
    "instructions": ("smsp__inst_executed.sum", 1),
    "dram_read_bytes": ("dram__bytes_read.sum", 1),
    "dram_written_bytes": ("dram__bytes_write.sum", 1),
    "l2_bytes": ("lts__t_sectors.sum", 32),
}
# A sum of rows, whose output stays in L2.
ONLY_READS = "few_programs"
# Nsight Compute is right if its rule with the largest estimate names the cause in any of these words.
WORDS_OF_NCU = {
    "uncoalesced": "UncoalescedGlobal|MemoryCacheAccessPattern",
    "bank_conflicts": "UncoalescedShared|SharedMemoryConflicts|bank conflict",
    "spill": "LocalMemory|spill|local",
    "low_occupancy": "Occupancy",
    "small_grid": "LaunchConfiguration|AchievedOccupancy|WorkloadImbalance",
    "tail": "LaunchConfiguration|AchievedOccupancy|WorkloadImbalance",
    "divergence": "ThreadDivergence",
    "f64": "FP64|fp64|double",
    "no_tensor_cores": "[Tt]ensor",
    "narrow_loads": "wider|vector",
    "atomics": "[Aa]tomic",
    "barriers": "barrier",
}


def launches(names: list[str], folder: Path) -> Iterator[tuple[str, Launch]]:
    cuda = Cuda(folder / "slow_kernels.cubin")
    makers = {pair.name: pair.make for pair in PAIRS}
    for name in names:
        yield name, makers[name.removesuffix(".twin")](cuda)[name.endswith(".twin")]
        # Nsight Compute saves all that is allocated.
        torch.cuda.empty_cache()


def measure_all(names: list[str], folder: Path, turn: str) -> dict[str, Row]:
    rows = {}
    for name, launch in launches(names, folder):
        result = warpgauge.measure(launch, name=name, max_time=0.1, explain=turn == "explained")
        rows[name] = result.to_dict()["benchmarks"][0]
        result.save(folder / turn / f"{name}.json")
    return rows


def findings_without_counters(folder: Path, name: str) -> list[Row]:
    recording = json.loads((folder / f"recordings/{name}.0.json").read_text())
    recording["launch"] |= {"counters": {}, "samples": []}
    file = folder / f"recordings/{name}.bare.json"
    file.write_text(json.dumps(recording))
    findings: list[Row] = json.loads(subprocess.check_output([BINARY, "explain", file, "--json"]))["kernels"][0][
        "findings"
    ]
    return findings


def launch_for_ncu(names: list[str], folder: Path, most_s: float) -> None:
    seconds: dict[str, float] = {}
    for name, launch in launches(names, folder):
        if sum(seconds.values()) > most_s:
            break
        launch()
        torch.cuda.synchronize()
        start = time.perf_counter()
        with torch.cuda.profiler.profile():
            launch()
            torch.cuda.synchronize()
        seconds[name] = time.perf_counter() - start
        (folder / "ncu_seconds.json").write_text(json.dumps(seconds))


def run_ncu(names: list[str], folder: Path) -> dict[str, Row]:
    """Each kernel's metrics, and its rule with the largest estimate. Its time leaves out starting Python."""
    report = folder / "ncu.ncu-rep"
    script = [sys.executable, __file__, *sys.argv[1:], f"--out={folder}", "--under-ncu"]
    options = ["--set=full", "--clock-control=none", "--profile-from-start=off", "-f", "-o", str(report)]
    subprocess.run(["ncu", *options, *script], check=True, stdout=subprocess.DEVNULL)

    def page(name: str) -> list[dict[str, str]]:
        text = subprocess.check_output(
            ["ncu", "-i", report, "--csv", "--print-units=base", f"--page={name}"], text=True
        )
        (folder / f"ncu_{name}.csv").write_text(text)
        return [row for row in csv.DictReader(io.StringIO(text)) if row["ID"]]

    rows: dict[str, Row] = {names[int(row["ID"])]: {**row, "rules": []} for row in page("raw")}
    for row in page("details"):
        if row.get("Estimated Speedup"):
            rows[names[int(row["ID"])]]["rules"].append(row)
    return rows


def first_of_ncu(row: Row) -> tuple[str, str]:
    """An estimate for the whole kernel comes before one for a part of the card."""
    rules = sorted(row["rules"], key=lambda r: (r["Estimated Speedup Type"] == "global", float(r["Estimated Speedup"])))
    return (rules[-1]["Rule Name"], rules[-1]["Rule Description"]) if rules else ("", "")


def judge(pair: Pair, rows: dict[str, Row], bare: dict[str, list[Row]], ncu: dict[str, Row]) -> Row:
    slow, twin = rows[pair.name], rows[f"{pair.name}.twin"]
    gain_ns = slow["time"]["median_ns"] - twin["time"]["median_ns"]
    judged: Row = {"Pair": pair.name + "*" * pair.held_out, "Gain": f"{gain_ns / slow['time']['median_ns']:.0%}"}
    for side, found, of_twin in [
        ("", slow["findings"], twin["findings"]),
        (", no counters", bare[pair.name], bare[twin["name"]]),
    ]:
        estimate = next((finding["recoverable_ns"] / gain_ns for finding in found if finding["kind"] == pair.kind), 0)
        judged[f"Cause first{side}"] = bool(found) and found[0]["kind"] == pair.kind
        judged[f"Estimate{side}"] = f"{estimate:.2f}"
        judged[f"Within 2x{side}"] = 0.5 <= estimate <= 2
        judged[f"Twin accused{side}"] = bool(of_twin)
    if ncu:
        judged["ncu's first"] = judged["Cause first, ncu"] = "not reached"
    if pair.name in ncu:
        judged["ncu's first"], text = first_of_ncu(ncu[pair.name])
        judged["Cause first, ncu"] = bool(re.search(WORDS_OF_NCU[pair.kind], judged["ncu's first"] + " " + text))
    return judged


def count_by_ncu(row: Row, key: str) -> float:
    metric, unit = COUNTS[key]
    return unit * float(row[metric].replace(",", ""))


def report_counts(rows: dict[str, Row], ncu: dict[str, Row]) -> None:
    # What it counts for a kernel that streams through L2 and writes next to nothing is its own.
    own_bytes = count_by_ncu(ncu[ONLY_READS], "dram_written_bytes") if ONLY_READS in ncu else 0
    lines = [(key, key, 0.0) for key in COUNTS]
    if own_bytes:
        ours = rows[ONLY_READS]["explanation"]["kernels"][0]["counters"]["dram_written_bytes"]
        print(f"For {ONLY_READS}, which only reads, ncu counts {own_bytes:,.0f} bytes written, and we {ours:,.0f}.")
        lines.append(("dram_written_bytes, less those", "dram_written_bytes", own_bytes))
    table = []
    for title, key, less in lines:
        both = [
            (rows[name]["explanation"]["kernels"][0]["counters"][key], count_by_ncu(ncu[name], key)) for name in ncu
        ]
        # Less than this is what a cache happens to keep.
        errors = sorted(
            abs(ours / (theirs - less) - 1) for ours, theirs in both if theirs > 4e6 or key == "instructions"
        )
        close = sum(error <= 0.03 for error in errors)
        table.append([title, len(errors), close, f"{errors[len(errors) // 2]:.2%}", f"{errors[-1]:.2%}"])
    print_table(["Against ncu", "Kernels", "Within 3%", "Median", "Worst"], table)


def report_times(plain: dict[str, Row], later: dict[str, dict[str, Row]]) -> None:
    table = []
    for label, rows in later.items():
        pairs = [(row["time"], rows[name]["time"]) for name, row in plain.items()]
        inside = sum(first["ci_low_ns"] <= then["median_ns"] <= first["ci_high_ns"] for first, then in pairs)
        worst = max(abs(then["median_ns"] / first["median_ns"] - 1) for first, then in pairs)
        clocks = sorted(then["clock_mhz"] for _, then in pairs)
        table.append([label, f"{inside} of {len(pairs)}", f"{worst:.2%}", f"{clocks[len(clocks) // 2]:.0f}"])
    print_table(["Timed again", "Inside the first interval", "Moved at most", "Probed clock, MHz"], table)


def report_cost(rows: dict[str, Row]) -> None:
    spent = [row["explanation"] for row in rows.values()]
    longest_s = max(each["elapsed_ns"] - each["setup_ns"] for each in spent) / 1e9
    total_s = sum(each["elapsed_ns"] for each in spent) / 1e9
    print(f"Explaining took {total_s:.1f} s, and after set-up at most {longest_s:.2f} s a kernel.")


def tally(marks: list[Any]) -> str:
    return f"{marks.count(True)} of {marks.count(True) + marks.count(False)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", help="names of pairs (default: all)")
    parser.add_argument("--ncu", action="store_true", help="run 'ncu --set full' on them too")
    parser.add_argument("--ncu-seconds", type=float, default=3600, help="give it no more kernels after this long")
    parser.add_argument("--out", type=Path, help="keep results and recordings here")
    parser.add_argument("--under-ncu", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    pairs = [pair for pair in PAIRS if pair.name in arguments.pairs or not arguments.pairs]
    names = [pair.name + suffix for suffix in ["", ".twin"] for pair in pairs]
    if arguments.under_ncu:
        return launch_for_ncu(names, arguments.out, arguments.ncu_seconds)

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.out or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        compile_cuda(folder / "slow_kernels.cubin")
        plain, control = (measure_all(names[: len(pairs)], folder, turn) for turn in ["plain", "control"])
        os.environ["WARPGAUGE_EXPLAIN_DIR"] = str(folder / "recordings")
        rows = measure_all(names, folder, "explained")
        bare = dict(zip(rows, ThreadPoolExecutor().map(lambda name: findings_without_counters(folder, name), rows)))
        print(next(iter(rows.values()))["gpu_uuid"])
        report_times(plain, {"Without explain": control, "With explain": rows})
        report_cost(rows)
        ncu = run_ncu(list(rows), folder) if arguments.ncu else {}
        if ncu:
            theirs_s = sum(json.loads((folder / "ncu_seconds.json").read_text()).values())
            ours_s = sum(rows[name]["explanation"]["elapsed_ns"] for name in ncu) / 1e9
            print(f"For {len(ncu)} kernels, ncu took {theirs_s:.1f} s and explaining {ours_s:.1f} s.")
            report_counts(rows, ncu)
    judged = [judge(pair, rows, bare, ncu) for pair in pairs]
    print_table(list(judged[0]), [list(each.values()) for each in judged])
    parts = [[each for each, pair in zip(judged, pairs) if pair.held_out == held_out] for held_out in [False, True]]
    scores = [
        [key, *(tally([each[key] for each in part]) for part in parts)]
        for key, value in judged[0].items()
        if isinstance(value, bool)
    ]
    print_table(["", "Fitted", "Held out (*)"], scores)


if __name__ == "__main__":
    main()
