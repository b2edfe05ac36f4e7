"""A notebook's plots of a `bench`, in plain SVG: a rate or the speed-up against the longest axis."""

from __future__ import annotations

import html
import math
import numbers
from typing import Any

from ._definition import Point, word_for
from ._records import Record

_COLOURS = ["#888", "#1f77d0", "#e07b00", "#1a9850", "#d6338a", "#7b52d1", "#0aa5a5", "#a39300"]
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 480, 28, 232
_MOST_PLOTS = 12
# A title, a key of the records, and its unit.
_QUANTITIES = [
    ("TFLOP/s", "flops_per_s", 1e12),
    ("GB/s", "bytes_per_s", 1e9),
    ("Speed-up", "speedup", 1),
    ("Time (us)", "median_ns", 1e3),
]


def _text(x: float, y: float, anchor: str, words: str, colour: str = "currentColor") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{html.escape(words)}</text>'


def _positions(values: list[Any]) -> list[float]:
    """Numbers that grow by factors lie on a logarithmic scale, and all else in its order."""
    places: list[float] = list(range(len(values)))
    if all(isinstance(value, numbers.Real) and math.isfinite(value) for value in values):
        by_factors = min(values) > 0 and max(values) >= 4 * sorted(values)[(len(values) - 1) // 2]
        places = [math.log(value) if by_factors else float(value) for value in values]
    low, high = min(places), max(places)
    return [
        _LEFT + (_RIGHT - _LEFT) * (0.04 + 0.92 * (place - low) / (high - low) if high > low else 0.5)
        for place in places
    ]


def _plot(title: str, axis: str, values: list[Any], lines: dict[str, tuple[str, dict[str, float]]]) -> str:
    """A line has a style, and a figure for some of the values' words."""
    x_of = dict(zip(map(word_for, values), _positions(values)))
    highest = max(figure for _, figures in lines.values() for figure in figures.values())
    decade = 10 ** math.floor(math.log10(highest / 5))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= highest / 5)
    steps = math.ceil(highest / step)

    def y_of(figure: float) -> float:
        return float(_BOTTOM - (_BOTTOM - _TOP) * figure / (steps * step))

    parts = [_text(0, 14, "start", title), _text((_LEFT + _RIGHT) / 2, _BOTTOM + 34, "middle", axis)]
    for tick in range(steps + 1):
        y = y_of(tick * step)
        parts += [
            f'<path d="M{_LEFT} {y:.0f}H{_RIGHT}" stroke="#8884"/>',
            _text(_LEFT - 6, y + 4, "end", f"{tick * step:g}"),
        ]
    free_from = 0.0
    for word, x in sorted(x_of.items(), key=lambda item: item[1]):
        if x - 4 * len(word) >= free_from:
            parts.append(_text(x, _BOTTOM + 16, "middle", word))
            free_from = x + 4 * len(word)
    for place, (name, (colour, figures)) in enumerate(lines.items()):
        points = sorted((x_of[word], y_of(figure)) for word, figure in figures.items())
        dashes = ' stroke-dasharray="4 3"' if colour == "currentColor" else ""
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.5"{dashes}/>')
        parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in points if not dashes]
        parts.append(_text(_RIGHT + 10, _TOP + 10 + 16 * place, "start", name, colour))
    height = max(_BOTTOM + 42, _TOP + 16 * len(lines))
    return f'<svg width="660" height="{height}" font-size="12" role="img">{"".join(parts)}</svg>'


def plots(rows: list[dict[str, Any]], records: list[Record], variants: list[str], points: list[Point]) -> str:
    timed = [(row, record) for row, record in zip(rows, records) if record["status"] == "ok"]
    # Rates leave the host out, so they would hide what decided such a rank.
    skipped = 2 * any(record["metric"] == "loop" for record in records)
    shown = [one for one in _QUANTITIES[skipped:] if any(record[one[1]] for _, record in timed)]
    if not shown:
        return ""
    title, key, unit = shown[0]
    axes = {axis: list({word_for(point[axis]): point[axis] for point in points}.values()) for axis in points[0]}
    axis, values = max(axes.items(), key=lambda item: len(item[1]), default=("", [""]))
    panels: dict[str, dict[str, tuple[str, dict[str, float]]]] = {}
    for row, record in timed:
        if not record[key]:
            continue
        lines = panels.setdefault(
            "".join(f", {other}={word_for(record[other])}" for other in axes if other != axis), {}
        )
        place, word = variants.index(record["variant"]), word_for(record.get(axis, ""))
        colour = _COLOURS[1 + (place - 1) % (len(_COLOURS) - 1)] if place else _COLOURS[0]
        lines.setdefault(record["variant"] + " (baseline)" * (place == 0), (colour, {}))[1][word] = record[key] / unit
        if key.endswith("_per_s") and row.get("roof", {}).get("share"):
            lines.setdefault("the roof", ("currentColor", {}))[1][word] = record[key] / unit / row["roof"]["share"]
    return "".join(_plot(title + held, axis, values, lines) for held, lines in list(panels.items())[:_MOST_PLOTS])
