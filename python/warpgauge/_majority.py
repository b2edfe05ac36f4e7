"""Finds the configurations of a kernel that change its arguments differently from most."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from . import _arrays
from ._difference import Difference, Tolerance, usual_tolerance

# Launches the kernel, and calls its argument before anything is restored.
Run = Callable[[Callable[[], object]], object]

# Each takes as much memory as the argument.
_MOST_OUTCOMES = 6


def _tolerance(array: Any, arguments: list[Any]) -> Tolerance:
    """A small tile may leave the tensor cores, so f32 is allowed what TF32 loses; so is a result of narrower inputs."""
    own = _arrays.epsilon(array)
    coarsest = min(2**-7, max(map(_arrays.epsilon, arguments)))
    return usual_tolerance(max(own, coarsest, 2**-10) if own >= 2**-23 else own)


@dataclass
class _Outcome:
    values: Any
    voters: list[Hashable] = field(default_factory=list)


class Vote:
    """As a context, it leaves the arguments as it found them."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self._arguments = arguments
        self._originals = {name: _arrays.copy(array) for name, array in arguments.items()}
        self._starts = dict(self._originals)
        self._outcomes = {name: [_Outcome(original)] for name, original in self._originals.items()}
        self._others: dict[str, list[Hashable]] = {name: [] for name in arguments}
        self._count = 0

    def __enter__(self) -> Vote:
        return self

    def __exit__(self, *error: object) -> None:
        self.restore()

    def restore(self) -> None:
        """Without comparing first, which takes memory that may have run out."""
        self._load(self._originals, list(self._originals))

    def _changed_from(self, values: dict[str, Any]) -> list[str]:
        return [name for name, value in values.items() if not _arrays.same_bits(self._arguments[name], value)]

    def _load(self, values: dict[str, Any], names: list[str]) -> None:
        for name in names:
            if _arrays.is_writable(self._arguments[name]):
                _arrays.of(values[name]).assign(self._arguments[name], values[name])

    def _changes_by(self, run: Run, before: dict[str, Any]) -> list[str]:
        changed: list[str] = []
        run(lambda: changed.extend(self._changed_from(before)))
        self._load(self._starts, self._changed_from(self._starts))
        return changed

    def _is_close(self, array: Any, other: Any) -> bool:
        tolerance = _tolerance(array, list(self._arguments.values()))
        return _arrays.same_bits(array, other) or Difference(array, other).tolerance_used(tolerance) <= 1

    def _has_really_changed(self, name: str) -> bool:
        return not self._is_close(self._arguments[name], self._starts[name])

    def _unmask_outputs(self, run: Run) -> None:
        """An output that still holds an earlier call's answer would hide a configuration that skips a part."""
        changed: list[str] = []
        run(lambda: changed.extend(filter(self._has_really_changed, self._changed_from(self._starts))))
        self._load(self._starts, self._changed_from(self._starts))
        for name, array in self._arguments.items():
            # A wrong integer could be an index.
            if name in changed or not (_arrays.epsilon(array) and _arrays.is_writable(array)):
                continue
            _arrays.of(array).fill(array, 0.375)
            filled = _arrays.copy(array)
            if self._changes_by(run, {name: filled}):
                self._starts[name] = self._outcomes[name][0].values = filled
                self._load(self._starts, [name])

    def cast(self, voter: Hashable, run: Run) -> None:
        """What `run` raises is raised here, and it then has no vote."""
        changed: list[str] = []

        def look() -> None:
            changed.extend(self._changed_from(self._starts))
            for name in self._arguments:
                outcome = self._outcome_like(name) if name in changed else self._outcomes[name][0]
                (outcome.voters if outcome else self._others[name]).append(voter)

        if self._count == 0:
            self._unmask_outputs(run)
        run(look)
        self._count += 1
        self._load(self._starts, changed)

    def _outcome_like(self, name: str) -> _Outcome | None:
        array, outcomes = self._arguments[name], self._outcomes[name]
        # The first stands for no change, which even a small update is not.
        known = sorted(outcomes[1:], key=lambda outcome: -len(outcome.voters))
        for outcome in known:
            if self._is_close(array, outcome.values):
                return outcome
        if len(outcomes) == _MOST_OUTCOMES:
            return None
        outcomes.append(_Outcome(_arrays.copy(array)))
        return outcomes[-1]

    def result(self) -> tuple[dict[Hashable, str], list[str]]:
        """Why each dissenter is out, and the arguments on which no more than half agree."""
        dissenters: dict[Hashable, str] = {}
        disputed = []
        for name, outcomes in self._outcomes.items():
            majority = max(outcomes, key=lambda outcome: len(outcome.voters))
            if 2 * len(majority.voters) <= self._count:
                disputed += [name] * (self._count > 0)
                continue
            dissenters |= dict.fromkeys(self._others[name], f"{name} differs from the majority's")
            tolerance = _tolerance(majority.values, list(self._arguments.values()))
            for outcome in outcomes:
                if outcome is majority or not outcome.voters:
                    continue
                if outcome is outcomes[0]:
                    reason = f"it leaves {name} as it was, and the majority does not"
                elif majority is outcomes[0]:
                    reason = f"it changes {name}, and the majority does not"
                else:
                    difference = Difference(outcome.values, majority.values)
                    reason = f"against the majority's, {name} {difference.describe(tolerance)}"
                dissenters |= dict.fromkeys(outcome.voters, reason)
        return dissenters, disputed
