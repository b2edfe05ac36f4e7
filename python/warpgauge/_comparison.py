"""`warpgauge compare`, for files and for measurements."""

from __future__ import annotations

import copy
import html
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from . import _native, _program
from ._measurement import Measurement, results_of, write_results
from ._program import AnyPath
from ._records import Record, Run, flat

_METRIC_WORDS = {"loop": " in a loop", "span": " by span"}


class Comparison:
    """Which benchmarks became slower or faster, beyond their noise."""

    def __init__(self, data: dict[str, Any], text: str) -> None:
        self._data = data
        self._text = text
        self.verdict: Literal["slower", "failed", "inconclusive", "faster", "same"] = data["verdict"]
        """The first of these that applies to any benchmark."""
        self.benchmarks: list[Record] = flat(copy.deepcopy(data["benchmarks"]))
        """A record for each: `name`, `verdict`, `old_ns`, `new_ns`, `ratio`, `ratio_low`, `ratio_high` and more."""

    def to_dict(self) -> dict[str, Any]:
        """What `warpgauge compare --json` prints."""
        return copy.deepcopy(self._data)

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        if len(self.benchmarks) != 1:
            counts = Counter(row["verdict"] for row in self.benchmarks)
            verdicts = sorted(counts, key=lambda verdict: (verdict != self.verdict, counts[verdict]))
            return f"<Comparison: {', '.join(f'{counts[verdict]} {verdict}' for verdict in verdicts)}>"
        [row] = self.benchmarks
        change = ""
        if row.get("ratio"):
            percent = 100 * (row["ratio"] - 1)
            decimals = 2 if abs(percent) < 9.995 else 1 if abs(percent) < 99.95 else 0
            change = f", {percent:+.{decimals}f}%" + _METRIC_WORDS.get(row.get("metric", ""), "")
        return f"<Comparison {row['name']!r}: {row['verdict']}{change}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def _percentage(fraction: float | None) -> str | None:
    return None if fraction is None else f"{100 * fraction:.12f}%"


def _file_of(run: Run, scratch: Path, name: str | None) -> str:
    if isinstance(run, (str, os.PathLike)):
        return _program.operand(run)
    results = results_of(run)
    if name is not None:
        results["benchmarks"][0]["name"] = name
    return str(write_results(results, scratch).parent)


def compare(
    old: Run,
    new: Run,
    *,
    threshold: float | None = None,
    false_alarms: float | None = None,
    noise: float | None = None,
    history: AnyPath | None = None,
    metric: Literal["auto", "busy", "span", "loop"] = "auto",
) -> Comparison:
    """Compares two runs, each a results file, its folder, a trace, a measurement or a list of measurements.

    Benchmarks are paired by name; two single measurements are paired whatever their names. The options are those of
    `warpgauge compare`, as fractions: `threshold=0.01` is 1%.
    """
    _native.choice("metric", metric, ["auto", "busy", "span", "loop"])
    options = _program.options(
        metric=metric,
        threshold=_percentage(threshold),
        false_alarms=_percentage(false_alarms),
        noise=_percentage(noise),
        history=None if history is None else os.fspath(history),
    )
    name = None
    if isinstance(old, Measurement) and isinstance(new, Measurement) and old.name != new.name:
        name = f"{old.name} -> {new.name}"
    with tempfile.TemporaryDirectory(prefix="warpgauge-") as scratch:
        files = [_file_of(run, Path(scratch, side), name) for run, side in [(old, "old"), (new, "new")]]
        data = _program.run_json(["compare", *options, *files])
        text = _program.run(["compare", *options, *files], warn=False)
    for key in ["old_name", "new_name"]:
        data[key] = data[key].removeprefix(scratch + os.sep)
    # Measurements have no file to name, and Python has no --top.
    text = text.replace(f"Old: {Path(scratch, 'old')}\nNew: {Path(scratch, 'new')}\n\n", "")
    return Comparison(data, text.replace(scratch + os.sep, "").replace("; --top 0 lists them", ""))
