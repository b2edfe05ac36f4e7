"""Figures and tables for a notebook."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

_COLOURS = {"trusted": "#1a7f37", "doubtful": "#b58100", "untrusted": "#cf222e"}


def duration(ns: float) -> str:
    """Four significant digits, as the binary prints them."""
    rounded = float(f"{ns:.4g}")
    scale, unit = next(pair for pair in [(1e9, "s"), (1e6, "ms"), (1e3, "us"), (0, "ns")] if rounded >= pair[0])
    return f"{rounded / (scale or 1):#.4g}".rstrip(".") + f" {unit}"


def verdict_html(verdict: str) -> str:
    return f'<b style="color:{_COLOURS.get(verdict, "inherit")}">{html.escape(verdict)}</b>'


def table_html(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The last column is text, and the others are figures."""

    def line(tag: str, cells: Sequence[str]) -> str:
        styles = ["right;white-space:nowrap"] * (len(cells) - 1) + ["left;overflow-wrap:anywhere"]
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
