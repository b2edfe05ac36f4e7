"""The result of `measure`: plain data, which can be pickled."""

from __future__ import annotations

import copy
import html
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _display, _findings
from ._program import AnyPath, write_whole

Verdict = Literal["trusted", "doubtful", "untrusted"]

_KERNELS_SHOWN = 10
_LONGEST_NAME_SHOWN = 160


@dataclass(frozen=True)
class Kernel:
    """What one kernel does in one call. Copies and sets have names in square brackets, and no launch shape."""

    name: str
    count: int
    total_ns: float
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int | None
    shared_memory_bytes: int | None


@dataclass(frozen=True)
class Cause:
    """A reason for the verdict. One whose own verdict is "trusted" only explains."""

    kind: str
    verdict: Verdict
    detail: str
    advice: str


class Measurement:
    """The time of one call, how well it will repeat, and what ran."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # One that an earlier version pickled lacks the later members.
        vars(self).update(vars(Measurement(state["_results"], state["_text"])), **state)

    def __init__(self, results: dict[str, Any], text: str, limit: str | None = None) -> None:
        self._results = results
        self._text = text
        self._limit = limit
        row = results["benchmarks"][0]
        time = row["time"]
        self.name: str = row["name"]
        self.device: Literal["gpu", "cpu"] = row["device"]
        self.median_ns: float = time["median_ns"]
        """On a GPU, busy time: the union of kernels, copies and sets. On the CPU, wall time."""
        self.ci_low_ns: float = time["ci_low_ns"]
        """With `ci_high_ns`, where the median lands, 95 times in 100, in a new process."""
        self.ci_high_ns: float = time["ci_high_ns"]
        self.wall_ns: float = time["wall_ns"]
        """From the call until the device has finished."""
        self.span_ns: float | None = time.get("span_ns")
        """From the first start on the GPU to the last end."""
        self.loop_ns: float | None = time.get("loop_ns")
        """The mean of calls back to back, which is what a caller pays. None on the CPU, and with `prepare`."""
        self.write_back_ns: float | None = time.get("write_back_ns")
        """What a cold call leaves dirty in L2, for later work to pay."""
        self.limited_by: Literal["device", "gaps", "host", "power"] | None = time.get("limited_by")
        self.samples_ns: tuple[float, ...] = tuple(time["samples_ns"])
        self.verdict: Verdict = row["trust"]["verdict"]
        self.causes: tuple[Cause, ...] = tuple(
            Cause(cause["kind"], cause["verdict"], cause["detail"], cause["advice"])
            for cause in row["trust"].get("causes", [])
        )
        self.kernels: tuple[Kernel, ...] = tuple(map(_kernel_of, row.get("kernels", [])))
        """Longest first."""
        self.notes: tuple[str, ...] = tuple(_findings.notes_of(row))
        self.findings: tuple[_findings.Finding, ...] = _findings.findings_of(row)
        """With `explain=True`, the most to be won first."""
        self.explanation: dict[str, Any] | None = row.get("explanation")
        """With `explain=True`: under "kernels", each one's conclusion, units, counters and lines."""

    def to_dict(self) -> dict[str, Any]:
        """Everything, as a results.json of one benchmark."""
        results = copy.deepcopy(self._results)
        results["benchmarks"][0]["name"] = self.name
        return results

    def save(self, path: AnyPath) -> Path:
        """Writes `path` if it ends in ".json", and otherwise `path`/results.json. Returns the file."""
        return save([self], path)

    def _time_text(self) -> str:
        reach = max(self.ci_high_ns - self.median_ns, self.median_ns - self.ci_low_ns) / self.median_ns
        return f"{_display.duration(self.median_ns)} ±{_display.percent(reach)}"

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        loop = f", {_display.duration(self.loop_ns)} in a loop" if self._limit and self.loop_ns else ""
        return f"<Measurement {self.name!r}: {self._time_text()} on the {self.device.upper()}{loop}, {self.verdict}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self) if len(printer.stack) <= 1 else repr(self))

    def _repr_html_(self) -> str:
        experiment = self._results["benchmarks"][0]["experiment"]
        how = f"{experiment['mode']}, {experiment['cache']}" if self.device == "gpu" else "wall time on the CPU"
        parts = [
            f"<p><b>{html.escape(self.name)}</b>: {self._time_text()}, {_display.verdict_html(self.verdict)} "
            f"({how}; {len(self.samples_ns)} samples)</p>"
        ]
        if self.kernels:
            parts.append(_display.table_html(["Share", "Time", "Launches", "Kernel"], self._kernel_rows(), {"Kernel"}))
        remarks = [f"{self._limit}."] if self._limit else []
        remarks += _findings.sentences_of(self._results["benchmarks"][0])
        remarks += [f"{cause.detail}. {cause.advice}" for cause in self.causes] + [f"{note}." for note in self.notes]
        parts += [f"<p>{html.escape(remark[:1].upper() + remark[1:])}</p>" for remark in remarks]
        return f"<div>{''.join(parts)}</div>"

    def _kernel_rows(self) -> Iterable[list[str]]:
        total_ns = sum(kernel.total_ns for kernel in self.kernels) or 1
        for kernel in self.kernels[:_KERNELS_SHOWN]:
            name = kernel.name if len(kernel.name) <= _LONGEST_NAME_SHOWN else kernel.name[:_LONGEST_NAME_SHOWN] + "…"
            yield [f"{kernel.total_ns / total_ns:.1%}", _display.duration(kernel.total_ns), str(kernel.count), name]
        if len(self.kernels) > _KERNELS_SHOWN:
            yield ["", "", "", f"and {len(self.kernels) - _KERNELS_SHOWN} more"]


def _kernel_of(entry: dict[str, Any]) -> Kernel:
    grid, block = tuple(entry.get("grid", [])), tuple(entry.get("block", []))
    registers, shared_bytes = entry.get("registers"), entry.get("shared_memory_bytes")
    return Kernel(entry["name"], entry["count"], entry["total_ns"], grid, block, registers, shared_bytes)


class Whole:
    """A run that is complete as it stands."""

    def __init__(self, results: dict[str, Any]) -> None:
        self._results = results

    def to_dict(self) -> dict[str, Any]:
        """Everything, as a results.json."""
        return copy.deepcopy(self._results)

    def save(self, path: AnyPath) -> Path:
        """Writes `path` if it ends in ".json", and otherwise `path`/results.json. Returns the file."""
        return write_results(self._results, path)


def results_of(measurements: Measurement | Iterable[Measurement] | Whole) -> dict[str, Any]:
    if isinstance(measurements, Whole):
        return measurements.to_dict()
    listed = [measurements] if isinstance(measurements, Measurement) else list(measurements)
    if not listed:
        raise ValueError("there is no measurement")
    if not all(isinstance(measurement, Measurement) for measurement in listed):
        raise TypeError("expected what warpgauge.measure returns, or a list of those")
    name, count = Counter(measurement.name for measurement in listed).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} measurements are named {name!r}; give each its own with measure(fn, name=...)")
    parts = [measurement.to_dict() for measurement in listed]
    for part in parts[1:]:
        parts[0]["benchmarks"] += part["benchmarks"]
        parts[0]["machine"]["versions"].update(part["machine"]["versions"])
    return parts[0]


def write_results(results: dict[str, Any], path: AnyPath) -> Path:
    file = Path(path) if Path(path).suffix == ".json" else Path(path) / "results.json"
    write_whole(file, [json.dumps(results, indent=1).encode(), b"\n"])
    return file


def save(measurements: Measurement | Iterable[Measurement], path: AnyPath) -> Path:
    """Writes measurements of different names as one run, for `compare`, `history` and `report`.

    The file is `path` if that ends in ".json", and otherwise `path`/results.json. It is returned.
    """
    return write_results(results_of(measurements), path)
