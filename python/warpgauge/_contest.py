"""The variants at one point: checked, timed in turns, and checked again."""

from __future__ import annotations

import functools
import sys
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from . import _arrays, _backward, _frameworks, _native
from ._arguments import HeldArrays
from ._checking import Checker, ReferenceChangesInputs
from ._definition import Definition, Point, label_of
from ._errors import Error
from ._judging import Outcome
from ._measure import measure
from ._turns import Runner, RunnerFailed, measure_in_turns

Row = dict[str, Any]
_Answer = TypeVar("_Answer")


class GpuFault(Error):
    """Nothing in this process can use the GPU any more."""

    def __init__(self, variant: str, message: str) -> None:
        super().__init__(message)
        self.variant = variant


def describe(error: BaseException) -> str:
    """With the last place in its traceback that is neither ours nor a library's."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = __file__.removesuffix("_contest.py")
    own = [
        frame
        for frame in frames
        if not frame.filename.startswith((ours, "<frozen")) and "-packages" not in frame.filename
    ]
    place = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}{place}: {error}".strip()


@functools.cache
def _machine() -> dict[str, Any]:
    return measure(lambda: None, device="cpu", iterations=1, warmup_iterations=1).to_dict()


def results_without_times(definition: Definition, rows: list[Row]) -> dict[str, Any]:
    machine = _machine()["machine"]
    is_on_gpu = definition.timing["device"] != "cpu" and machine["gpus"]
    return {**_machine(), "benchmarks": [{"device": "gpu" if is_on_gpu else "cpu", **row} for row in rows]}


def row_of(definition: Definition, point: Point, variant: str, **members: Any) -> Row:
    workload = {"kind": "callback", "parameters": definition.parameters_of(point, variant)}
    return {**members, "name": f"{definition.name}/{variant}{label_of(point)}", "workload": workload}


class Contest:
    """Its methods raise GpuFault. Any other failure of a variant costs that one its row."""

    def __init__(self, definition: Definition, point: Point) -> None:
        self._definition, self._point = definition, point
        self._entered: list[str] = []
        self._outcomes: dict[str, Outcome] = {}
        self._errors: dict[str, str] = {}
        self._notes: list[str] = []
        self._checker: Checker | None = None
        # Why no variant can be timed here.
        self._obstacle: str | None = None
        self._work = definition.work_at(point)
        self._arguments = definition.arguments_at(point)
        self._mutated = definition.mutated_places(self._arguments)
        self._originals = [
            _arrays.copy(value) if place in self._mutated else None
            for place, value in enumerate(self._arguments.values())
        ]
        self._held = HeldArrays(self._arguments, self._mutated)
        if definition.check:
            self._start_checker()

    def _to_check(self, variant: str) -> Callable[..., Any]:
        function = self._definition.variants[variant]
        return _backward.with_gradients(function) if self._definition.backward else function

    def _start_checker(self) -> None:
        definition, baseline = self._definition, self._definition.baseline
        draw = functools.partial(definition.arguments_at, self._point)
        start = functools.partial(
            Checker, self._to_check(baseline), self._arguments, draw, self._mutated, definition.tolerance
        )
        self._checker = self._attempt(baseline, start)
        if self._checker is None:
            self._obstacle = f"it cannot be checked, since the reference, {baseline!r}, failed"
        elif self._check(baseline).fault:
            self._errors[baseline] = (
                f"as the reference it must repeat its own results, but {self._outcomes.pop(baseline).fault}. "
                "If it is random, pass check=False"
            )
            self._obstacle = f"it cannot be checked, since the reference, {baseline!r}, does not repeat its results"
        else:
            self._notes = self._checker.weaknesses()

    def _attempt(self, variant: str, action: Callable[[], _Answer]) -> _Answer | None:
        try:
            return action()
        except ReferenceChangesInputs as error:
            raise ValueError(str(error)) from None
        except Exception as error:
            self._fail(variant, error)
            return None

    def _fail(self, variant: str, error: BaseException) -> None:
        self._errors[variant] = describe(error)
        if not _frameworks.is_gpu_usable():
            raise GpuFault(variant, self._errors[variant]) from error

    def _check(self, variant: str) -> Outcome:
        outcome = self._outcomes.setdefault(variant, Outcome())
        if self._checker is not None:
            self._attempt(variant, functools.partial(self._checker.check, self._to_check(variant), outcome))
        return outcome

    def enter(self, variant: str) -> None:
        self._entered.append(variant)
        if self._obstacle:
            self._errors.setdefault(variant, self._obstacle)
        elif variant not in self._outcomes:
            self._check(variant)

    def _in_the_running(self) -> list[str]:
        return [name for name in self._entered if name not in self._errors and not self._outcomes[name].fault]

    def _restore(self, places: list[int]) -> None:
        self._arguments.load(self._originals, places)
        self._held.restore()

    def _runner(self, variant: str) -> Runner:
        function, arguments = self._definition.variants[variant], self._arguments
        options = _native.options(name=variant, **self._work, **self._definition.timing)
        if self._definition.backward:
            return Runner(_backward.backward_pass(function, arguments), options)
        restored = self._checker.read_and_written if self._checker else self._mutated
        if restored:
            return Runner(lambda: arguments.call(function), options, lambda: self._restore(restored))
        tree = arguments.tree
        return Runner(
            functools.partial(function, **tree) if isinstance(tree, dict) else functools.partial(function, *tree),
            options,
        )

    def _time(self) -> dict[str, Any] | None:
        while self._in_the_running():
            made = {name: self._attempt(name, functools.partial(self._runner, name)) for name in self._in_the_running()}
            runners = {name: runner for name, runner in made.items() if runner is not None}
            try:
                return measure_in_turns(list(runners.values())) if runners else None
            except RunnerFailed as failure:
                self._fail(list(runners)[failure.index], failure.__cause__ or failure)
        return None

    def _check_again(self, checker: Checker) -> bool:
        """Whether the times stand."""
        timed, were_intact = self._in_the_running(), checker.are_inputs_intact()
        self._attempt(self._definition.baseline, checker.renew)
        for variant in self._in_the_running():
            if (outcome := self._check(variant)).fault:
                outcome.fault = f"after it was timed, {outcome.fault}"
        if not were_intact and timed == self._in_the_running():
            self._errors |= dict.fromkeys(timed, "one of the variants changed the arguments while they were timed")
        return were_intact

    def finish(self) -> dict[str, Any]:
        """A results.json of those that entered, not yet ranked."""
        try:
            results = self._time()
            while results and self._checker and not self._check_again(self._checker):
                results = self._time()
        finally:
            if _frameworks.is_gpu_usable():
                self._checker.restore() if self._checker else self._restore(self._mutated)
        timed = {row["name"]: row for row in results["benchmarks"]} if results else {}
        rows = [self._row(variant, timed.get(variant, {})) for variant in self._entered]
        results = results or results_without_times(self._definition, rows)
        device = results["benchmarks"][0]["device"]
        machine = {**results["machine"], "versions": results["machine"]["versions"] | _frameworks.versions()}
        return {**results, "machine": machine, "benchmarks": [{"device": device, **row} for row in rows]}

    def _row(self, variant: str, timed: Row) -> Row:
        definition, point = self._definition, self._point
        if variant in self._errors:
            return row_of(definition, point, variant, status="failed", error=self._errors[variant])
        outcome = self._outcomes[variant]
        figures = {"largest_difference": outcome.largest_difference, "tolerance_used": outcome.tolerance_used}
        verification = {"passed": outcome.fault is None, "reference": definition.baseline}
        # JSON has no infinity.
        verification |= {key: min(value, sys.float_info.max) for key, value in figures.items()}
        if outcome.fault:
            error = f"wrong result: {outcome.fault}"
            return row_of(definition, point, variant, status="failed", error=error, verification=verification)
        row = row_of(definition, point, variant, **timed)
        baseline = row_of(definition, point, definition.baseline)["name"]
        row["rank"] = {"batch": row["rank"]["batch"], "group": definition.name + label_of(point), "baseline": baseline}
        row["notes"] = row.get("notes", []) + self._notes
        if outcome.has_own_weights:
            row["notes"].append("the gradients of its weights were not checked, since they are not the reference's")
        if self._checker and self._checker.has_outputs:
            row["verification"] = verification
        return row
