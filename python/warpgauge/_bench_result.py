"""What `bench` returns: records, a table and a plot."""

from __future__ import annotations

import html
import re
import sys
from collections.abc import Callable
from typing import Any

from . import _display, _findings, _plot
from ._definition import Point, word_for
from ._measurement import Whole
from ._records import RANK_KEYS, Record, benchmark_record

RECORD_KEYS = {"variant", "status", "error", "median_ns", "verdict", *RANK_KEYS}


def _figure(value: float) -> str:
    return _display.significant(value, 3)


def _speedup(record: Record) -> str:
    if record["speedup"] is None:
        return ""
    if record["speedup_low"] == record["speedup_high"]:
        return "baseline"
    # The two sides then differ too much for one figure.
    if record["speedup_high"] > 1.3 * record["speedup"]:
        low, high = (_display.significant(record[key], 2) for key in ["speedup_low", "speedup_high"])
        return f"{_figure(record['speedup'])}x ({low} to {high})"
    return f"{_figure(record['speedup'])}x ±{_display.percent(record['speedup_high'] / record['speedup'] - 1)}"


def _duration(key: str, digits: int, is_shown: Callable[[Record], object] = lambda _: True) -> Callable[[Record], str]:
    return lambda record: _display.duration(record[key], digits) if record[key] and is_shown(record) else ""


def _rate(key: str, unit: float) -> Callable[[Record], str]:
    return lambda record: (
        _display.significant(record[key] / unit, 2 if record[key] < unit else 4) if record[key] else ""
    )


def _in_python(advice: str) -> str:
    return re.sub(r"--mode (\w+)", r'mode="\1"', advice.replace("--max-time", "max_time"))


def _verdict(record: Record) -> str:
    if record["status"] != "ok":
        return str(record["status"])
    return (
        "lost race" if "lost_race" in record["causes"] and record["verdict"] != "untrusted" else str(record["verdict"])
    )


_TEXT_COLUMNS = {"Variant", "Metric", "Verdict"}
_LEGENDS = {
    "Write-back": "Write-back is the time to store what a cold call leaves in L2. Rates, ranks and speed-ups add it.",
    "Metric": "Metric is any other time that a speed-up quotes: a span has the kernels' gaps, and a loop the host too.",
}


class BenchResult(Whole):
    """The rows of a `bench`, point by point. `compare` and `load_results` take it as a run."""

    def __init__(self, results: dict[str, Any], name: str, variants: list[str], points: list[Point]) -> None:
        super().__init__(results)
        self.name = name
        self._variants = variants
        self._points = points
        self._shown_in_cell: int | None = None

    def records(self) -> list[Record]:
        """One for each variant at each point, for `pandas.DataFrame`.

        It has `variant`, the axes, a `status` of "ok", "wrong" or "failed", `place`, `tied`, `speedup` with
        `speedup_low` and `speedup_high`, the `metric` that this quotes, and the keys of `load_results`.
        """
        records = []
        for index, row in enumerate(self._results["benchmarks"]):
            point, variant = self._points[index // len(self._variants)], self._variants[index % len(self._variants)]
            record = benchmark_record(row, self._results)
            del record["parameter"]
            record["status"] = "wrong" if row.get("verification", {}).get("passed") is False else row["status"]
            ranking = {key: record[key] for key in RANK_KEYS}
            first = {"variant": variant, **point, "status": record["status"], **ranking}
            records.append({**first, **record, **point})
        return records

    def _conclusion(self) -> str:
        records = self.records()
        of = {name: [record for record in records if record["variant"] == name] for name in self._variants}
        wins = {name: sum(record["place"] == 1 for record in own) for name, own in of.items()}
        leaders = [name for name in wins if wins[name] == max(wins.values()) > 0]
        sentences = []
        if leaders and sum(any(record["place"] for record in own) for own in of.values()) > 1:
            is_untrusted = any(record["place"] and record["verdict"] == "untrusted" for record in records)
            doubt = ", but this rests on an untrusted time" if is_untrusted else ""
            sentences.append(f"{self._sentence_on(leaders, wins[leaders[0]], of[leaders[0]])}{doubt}.")
        for status, words in [("wrong", "is wrong"), ("failed", "failed")]:
            counts = {name: sum(record["status"] == status for record in own) for name, own in of.items()}
            sentences += [f"{name} {words}{self._at(count)}." for name, count in counts.items() if count]
        return " ".join(sentences)

    def _at(self, count: int) -> str:
        total = len(self._points)
        return "" if total == 1 else " at every point" if count == total else f" at {count} of {total} points"

    def _sentence_on(self, leaders: list[str], wins: int, records: list[Record]) -> str:
        if len(leaders) > 1:
            names = f"{', '.join(leaders[:-1])} and {leaders[-1]}"
            are_tied = all(record["tied"] for record in records if record["place"] == 1)
            return f"{names} {'cannot be told apart' if are_tied else 'each come first'}{self._at(wins)}"
        ties = sum(record["place"] == 1 and record["tied"] for record in records)
        sentence = f"{leaders[0]} is the fastest{self._at(wins)}" + (f" ({ties} of them in a tie)" if ties else "")
        speedups = [record["speedup"] for record in records if record["speedup"]]
        if leaders[0] == self._variants[0] or not speedups:
            return sentence
        low, high = _figure(min(speedups)), _figure(max(speedups))
        return f"{sentence}, and {low if low == high else f'{low} to {high}'} times as fast as {self._variants[0]}"

    def _columns(self) -> dict[str, list[str]]:
        records = self.records()
        quoted = {record["metric"] for record in records}
        cells: dict[str, Callable[[Record], str]] = {
            "Rank": lambda record: f"{'=' * record['tied']}{record['place']}" if record["place"] else "",
            "Variant": lambda record: str(record["variant"]),
            "Time": _duration("median_ns", 4),
            "Speed-up": _speedup,
            "Metric": lambda record: (
                record["metric"] if record["metric"] in ("span", "loop") and _speedup(record) != "baseline" else ""
            ),
            "Write-back": _duration(
                "write_back_ns", 3, lambda record: record["write_back_ns"] > 0.01 * record["median_ns"]
            ),
            "Span": _duration("span_ns", 3, lambda _: "span" in quoted),
            "Loop": _duration("loop_ns", 3, lambda record: "loop" in quoted or record["limited_by"] == "host"),
            "Verdict": _verdict,
            "TFLOP/s": _rate("flops_per_s", 1e12),
            "GB/s": _rate("bytes_per_s", 1e9),
        }
        columns = [
            (axis, [word_for(record[axis]) if record["variant"] == self._variants[0] else "" for record in records])
            for axis in (self._points[0] if self._points else {})
        ]
        columns += [(title, list(map(cell, records))) for title, cell in cells.items()]
        return {title: values for title, values in columns if any(values)}

    def _remarks(self) -> list[str]:
        """What several rows have to say is said once; so is one variant's error at several points."""
        rows_by_remark: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for row in self._results["benchmarks"]:
            variant, name = row["workload"]["parameters"]["variant"], row["name"].removeprefix(self.name + "/")
            remarks = {("error", variant): row["error"]} if "error" in row else {}
            remarks |= {("note", note): note + "." for note in _findings.notes_of(row)}
            if sentences := _findings.sentences_of(row):
                remarks["explanation", name] = "\n  ".join(sentences)
            for cause in row.get("trust", {}).get("causes", []):
                remarks["cause", cause["kind"]] = f"{cause['detail']}. {_in_python(cause['advice'])}"
            for key, text in remarks.items():
                rows_by_remark.setdefault(key, []).append((name, text))
        ordered = [rows for _, rows in sorted(rows_by_remark.items(), key=lambda item: item[0][0] != "error")]
        legends = [legend for title, legend in _LEGENDS.items() if title in self._columns()]
        if any(record["tied"] for record in self.records()):
            legends.append("= marks a tie: another run could put those in another order.")
        return [
            f"{rows[0][0]}{f' and {len(rows) - 1} more' * (len(rows) > 1)}: {rows[0][1]}" for rows in ordered
        ] + legends

    def __str__(self) -> str:
        table = _display.table_text(self._columns(), _TEXT_COLUMNS)
        return "\n\n".join(filter(None, [self._conclusion(), table, "\n".join(self._remarks())]))

    def __repr__(self) -> str:
        return f"<BenchResult {self.name!r}: {self._conclusion() or 'one variant'}>"

    def _repr_html_(self) -> str:
        columns = self._columns()
        table = _display.table_html(list(columns), zip(*columns.values()), _TEXT_COLUMNS)
        plots = _plot.plots(self._results["benchmarks"], self.records(), self._variants, self._points)
        remarks = "".join(f"<p>{html.escape(remark)}</p>" for remark in self._remarks())
        return f"<div><p><b>{html.escape(self._conclusion())}</b></p>{plots}{table}{remarks}</div>"

    def show(self) -> None:
        """Prints the table; a notebook gets the plot too."""
        shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
        if shell is None:
            return print(self, flush=True)
        sys.modules["IPython"].display.display({"text/html": self._repr_html_(), "text/plain": str(self)}, raw=True)
        self._shown_in_cell = shell.execution_count

    def _ipython_display_(self) -> None:
        # `bench` has just shown it, if it is the last line of its cell.
        if self._shown_in_cell != sys.modules["IPython"].get_ipython().execution_count:
            self.show()
