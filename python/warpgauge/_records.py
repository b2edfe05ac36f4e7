"""Results and trace statistics as flat dictionaries, which `pandas.DataFrame` takes as they are."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import Any, Literal, Union

from . import _program
from ._errors import Error
from ._measurement import Measurement, Whole, results_of
from ._program import AnyPath

Record = dict[str, Any]
Run = Union[AnyPath, Measurement, Iterable[Measurement], Whole]

_TIME_KEYS = ["median_ns", "ci_low_ns", "ci_high_ns", "interval_basis", "wall_ns", "span_ns", "clock_mhz", "cycles"]
_OTHER_TIME_KEYS = ["write_back_ns", "loop_ns", "loop_ci_low_ns", "loop_ci_high_ns", "host_ns", "limited_by"]
RANK_KEYS = ["place", "tied", "speedup", "speedup_low", "speedup_high", "baseline", "metric"]
_EXPERIMENT_KEYS = ["mode", "cache", "timer"]


def flat(entries: Iterable[Record]) -> list[Record]:
    """A nested object's keys get its name in front, and every record gets every key."""

    def items(entry: Record, prefix: str) -> Iterable[tuple[str, Any]]:
        for key, value in entry.items():
            yield from items(value, f"{prefix}{key}_") if isinstance(value, dict) else [(prefix + key, value)]

    records = [dict(items(entry, "")) for entry in entries]
    blank = dict.fromkeys(key for record in records for key in record)
    return [{**blank, **record} for record in records]


def _read(run: Run) -> Record:
    if isinstance(run, (str, os.PathLike)):
        # The binary knows the encodings, the schema's versions and folders of shards.
        return _program.run_json(["merge", _program.operand(run)])
    return results_of(run)


def benchmark_record(row: Record, results: Record) -> Record:
    time, trust, cost = row.get("time", {}), row.get("trust", {}), row.get("cost", {})
    machine, workload = results["machine"], row.get("workload", {})
    gpus = {gpu.get("uuid"): gpu.get("name") for gpu in machine.get("gpus", [])}

    def rate(amount: float | None) -> float | None:
        if not (amount and amount > 0 and time.get("median_ns")):
            return None
        return float(1e9 * amount / (time["median_ns"] + time.get("write_back_ns", 0)))

    return {
        **{key: row.get(key) for key in ["name", "status", "error", "device"]},
        **{key: time.get(key) for key in _TIME_KEYS},
        "samples": len(time.get("samples_ns", [])),
        "verdict": trust.get("verdict"),
        "causes": [cause["kind"] for cause in trust.get("causes", [])],
        **{key: row.get("experiment", {}).get(key) for key in _EXPERIMENT_KEYS},
        "flops": cost.get("flops"),
        "bytes_accessed": cost.get("bytes_accessed"),
        "flops_per_s": rate(cost.get("flops")),
        "bytes_per_s": rate({**cost, **row.get("optimized_cost", {})}.get("bytes_accessed")),
        "compile_ns": row.get("compile_ns"),
        "kind": workload.get("kind"),
        "tags": row.get("tags", []),
        "gpu": gpus.get(row["gpu_uuid"]) if "gpu_uuid" in row else None,
        "host": row.get("host", machine.get("host")),
        "git_commit": machine.get("git_commit"),
        "started_at": results.get("started_at"),
        "parameter": workload.get("parameters", {}),
        **{key: time.get(key) for key in _OTHER_TIME_KEYS},
        **{key: row.get("rank", {}).get(key) for key in RANK_KEYS},
    }


def load_results(run: Run) -> list[Record]:
    """A record for each benchmark of a results file, its folder, or measurements."""
    results = _read(run)
    return flat(benchmark_record(row, results) for row in results["benchmarks"])


def load_kernels(run: Run) -> list[Record]:
    """A record for each kernel of each benchmark, with its count and time in one execution."""
    rows = _read(run)["benchmarks"]
    return flat({"benchmark": row["name"], **kernel} for row in rows for kernel in row.get("kernels", []))


def _stats(traces: Iterable[AnyPath], options: Iterable[str] = ()) -> Record:
    return _program.run_json(["stats", "--merge", *options, *map(_program.operand, traces)])


def load_stats(*traces: AnyPath, by: Literal["kernel", "op", "range", "device"] = "kernel") -> list[Record]:
    """A record for each kernel, op, range or device of a trace that `warpgauge stats` reads. Several are merged."""
    grouping = [] if by == "device" else _program.options(by=by)
    stats = _stats(traces, grouping)
    if by == "device":
        return flat({"device": number, **device} for number, device in stats["devices"].items())
    groups = stats["kernels" if by == "kernel" else "groups"]
    for group in groups:
        # These are for drawing, and would make a table hard to read.
        for key in ["series_ns", "series_clock_mhz", "shares"]:
            group.get("spread", {}).pop(key, None)
    return flat(groups)


def load_steps(*traces: AnyPath) -> list[Record]:
    """A record for each step of a trace, with its duration and busy time."""
    return flat(_stats(traces).get("steps", {}).get("each", []))


def load_budget(*traces: AnyPath) -> list[Record]:
    """A record for each part of a step's time. They add up to the median step, or to a trace without steps."""
    return flat(_stats(traces).get("steps", {}).get("budget", []))


def load_ops(*traces: AnyPath) -> list[Record]:
    """A record for each op and its shapes in one step, most time lost first. Those without a price come last."""
    ops = _stats(traces).get("ops", {})
    unpriced = [
        {"name": op["name"], "op": op["name"], "executions": op["count"], "time_ns": op["time_ns"], "flops": None}
        for op in ops.get("unpriced", [])
    ]
    return flat([*ops.get("rows", []), *unpriced])


def _explained_rows(run: Run) -> list[Record]:
    """Empty for what is not an explained run, such as a trace."""
    try:
        return [row for row in _read(run)["benchmarks"] if "explanation" in row]
    except Error:
        # The reader of traces says what is wrong with it.
        return []


def load_findings(*sources: Run) -> list[Record]:
    """A record for each finding of a trace, the largest estimated gain first.

    Of explained runs or measurements it gives each row's findings instead, with its name as `benchmark`.
    """
    traces = [source for source in sources if isinstance(source, (str, os.PathLike))]
    # A large trace would take long to fail as results. A run's folder holds traces too, so it cannot be tried so.
    if len(traces) == len(sources) and not any(map(os.path.isdir, traces)):
        with contextlib.suppress(Error):
            return flat(_stats(traces).get("findings", []))
    explained = [_explained_rows(source) for source in sources]
    if explained and all(explained):
        rows = [row for rows in explained for row in rows]
        return flat({"benchmark": row["name"], **finding} for row in rows for finding in row.get("findings", []))
    if any(explained) or len(traces) < len(sources):
        raise Error("load_findings takes either traces, or runs that were all explained, as with explain=True.")
    return flat(_stats(traces).get("findings", []))
