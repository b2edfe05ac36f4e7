"""What one tuning found, as it is kept and explained."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from . import _display

_RIVALS_SHOWN = 6


@dataclass
class Entrant:
    config: str
    # Those that tie with the fastest have 1; None for one that was left out.
    place: int | None = None
    # The median, the 20th and the 80th percentile, as Triton keeps them.
    times_ms: list[float] = field(default_factory=lambda: [math.inf] * 3)
    samples: int = 0
    why_left_out: str | None = None
    registers: int | None = None
    spilled_words: int | None = None
    shared_bytes: int | None = None


@dataclass
class Tuning:
    title: str
    condition: str
    entrants: list[Entrant]
    winner: int = 0
    doubts: list[str] = field(default_factory=list)

    def _reason(self, ranked: list[Entrant]) -> str:
        winner = ranked[0]
        time = _display.duration(1e6 * winner.times_ms[0])
        ties = sum(entrant.place == 1 for entrant in ranked)
        if len(ranked) == 1:
            return f"It takes {time}, and is the only one left."
        if ties > 1:
            return f"It takes {time}, and is listed first of the {ties} that tie for the fastest."
        return f"It takes {time}, and the next takes {ranked[1].times_ms[0] / winner.times_ms[0] - 1:.1%} longer."

    def __str__(self) -> str:
        winner = self.entrants[self.winner]
        others = [entrant for entrant in self.entrants if entrant.place and entrant is not winner]
        ranked = [winner, *sorted(others, key=lambda entrant: (entrant.place, entrant.times_ms))]
        shown = ranked[: 1 + _RIVALS_SHOWN]
        places = [one.place for one in ranked]
        columns = {
            "Rank": [f"{'=' * (places.count(one.place) > 1)}{one.place}" for one in shown],
            "Time": [_display.duration(1e6 * one.times_ms[0]) for one in shown],
            "Change": [f"{one.times_ms[0] / winner.times_ms[0] - 1:+.1%}" * (one is not winner) for one in shown],
            "Samples": [str(one.samples or "") for one in shown],
            "Registers": [str(one.registers or "") for one in shown],
            "Spills": [f"{4 * one.spilled_words} B" if one.spilled_words else "" for one in shown],
            "Shared": [f"{one.shared_bytes / 1024:g} KiB" if one.shared_bytes else "" for one in shown],
            "Configuration": [one.config for one in shown],
        }
        table = _display.table_text({title: cells for title, cells in columns.items() if any(cells)}, {"Configuration"})
        lines = [f"{self.title}: {winner.config} wins {self.condition}.", self._reason(ranked), table]
        if len(ranked) > len(shown):
            slowest = max(one.times_ms[0] for one in ranked) / winner.times_ms[0]
            lines.append(f"{len(ranked) - len(shown)} more take up to {slowest:.2f} times as long.")
        lines += [f"Left out {one.config}: {one.why_left_out}" for one in self.entrants if one.why_left_out]
        return "\n".join(lines + [f"The choice may be wrong or poor, since {doubt}." for doubt in self.doubts])
