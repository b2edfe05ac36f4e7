"""Figures and tables for a notebook."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

_COLOURS = {"trusted": "#1a7f37", "doubtful": "#b58100", "untrusted": "#cf222e"}


def significant(value: float, digits: int) -> str:
    """As the binary prints them: no exponent, and every digit before the point."""
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2] or 0)
    return f"{value:.{max(0, digits - 1 - exponent)}f}"


def percent(fraction: float) -> str:
    return (significant(100 * fraction, 3 if 0.99 < fraction < 0.9995 else 2) if fraction else "0") + "%"


def duration(ns: float, digits: int = 4) -> str:
    """As the binary prints it."""
    rounded = float(f"{ns:.{digits}g}")
    scale, unit = next((pair for pair in [(1e9, "s"), (1e6, "ms"), (1e3, "us")] if rounded >= pair[0]), (1, "ns"))
    return f"{ns:.0f} ns" if scale == 1 and ns == int(ns) else f"{significant(ns / scale, digits)} {unit}"


def verdict_html(verdict: str) -> str:
    return f'<b style="color:{_COLOURS.get(verdict, "inherit")}">{html.escape(verdict)}</b>'


def table_html(header: Sequence[str], rows: Iterable[Sequence[str]], left: set[str]) -> str:
    """Columns hold figures, but for those whose titles are in `left`."""

    def line(tag: str, cells: Sequence[str]) -> str:
        styles = ["left;overflow-wrap:anywhere" if title in left else "right;white-space:nowrap" for title in header]
        pairs = zip(styles, map(html.escape, cells))
        return "<tr>" + "".join(f'<{tag} style="text-align:{style}">{cell}</{tag}>' for style, cell in pairs) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def table_text(columns: dict[str, list[str]], left: set[str]) -> str:
    """Columns are aligned to the right, but for those whose titles are in `left`."""
    padded = [
        [(cell.ljust if title in left else cell.rjust)(max(map(len, [title, *cells]))) for cell in [title, *cells]]
        for title, cells in columns.items()
    ]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded))
