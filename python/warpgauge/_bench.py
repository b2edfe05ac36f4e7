"""`bench`: variants against shapes."""

from __future__ import annotations

import contextvars
import functools
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from . import _native, _program
from ._bench_result import RECORD_KEYS, BenchResult
from ._contest import Contest, GpuFault, describe, results_without_times, row_of
from ._definition import Amount, Definition, Point, checked_variants, label_of, points_of
from ._measurement import write_results

# While a suite loads a file, `bench` only adds its definition here.
collected: contextvars.ContextVar[list[Definition] | None] = contextvars.ContextVar("collected", default=None)


class _Progress:
    """One line that changes on a terminal, and a line now and then in a log."""

    def __init__(self, total: int, is_wanted: bool) -> None:
        self._total, self._start = total, time.monotonic()
        self._rewrites = "ipykernel" in sys.modules or sys.stderr.isatty()
        self._next = self._start + 1 if is_wanted else float("inf")
        self._width = 0

    def show(self, done: int, what: str) -> None:
        now = time.monotonic()
        if now < self._next:
            return
        left = f", about {(now - self._start) * (self._total - done) / done:.0f} s left" if done else ""
        line = f"[{done + 1}/{self._total}] {what}{left}"
        print(f"\r{line:{self._width}}" if self._rewrites else line + "\n", end="", file=sys.stderr, flush=True)
        self._width = len(line)
        self._next = now if self._rewrites else now + 5

    def clear(self) -> None:
        if self._rewrites and self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)


def _all_failed(definition: Definition, point: Point, error: str, own: dict[str, str]) -> dict[str, Any]:
    rows = [
        row_of(definition, point, name, status="failed", error=own.get(name, error)) for name in definition.variants
    ]
    return results_without_times(definition, rows)


def _run_point(definition: Definition, point: Point, show: Callable[[str], None]) -> dict[str, Any]:
    show(f"preparing {definition.name}{label_of(point)}")
    contest = Contest(definition, point)
    for variant in definition.variants:
        show(f"checking {definition.name}/{variant}{label_of(point)}")
        contest.enter(variant)
    show(f"timing {definition.name}{label_of(point)}")
    return contest.finish()


def _run(definition: Definition, progress: _Progress, parts: list[dict[str, Any]]) -> None:
    """Adds each point's results to `parts`."""
    for done, point in enumerate(definition.points):
        try:
            parts.append(_run_point(definition, point, functools.partial(progress.show, done)))
        except GpuFault as fault:
            untimed = f"not timed, since {fault.variant!r} made the GPU unusable; a suite would go on in a new process"
            parts.append(_all_failed(definition, point, untimed, {fault.variant: str(fault)}))
            parts += [_all_failed(definition, later, untimed, {}) for later in definition.points[done + 1 :]]
            break
        except Exception as error:
            # At the first point it is a slip in the call. Later it is mostly a lack of memory, and must lose no times.
            if not parts:
                raise
            parts.append(_all_failed(definition, point, describe(error), {}))


def _result_of(definition: Definition, parts: list[dict[str, Any]]) -> BenchResult:
    results = parts[0]
    for part in parts[1:]:
        results["benchmarks"] += part["benchmarks"]
        results["machine"] = {
            **results["machine"],
            "versions": results["machine"]["versions"] | part["machine"]["versions"],
        }
    with tempfile.TemporaryDirectory() as folder:
        # The binary ranks them.
        ranked = _program.run_json(["merge", str(write_results(results, folder))])
    return BenchResult(ranked, definition.name, list(definition.variants), definition.points[: len(parts)])


def bench(
    variants: Mapping[str, Callable[..., Any]],
    inputs: Any = None,
    over: Mapping[str, Iterable[Any]] | None = None,
    *,
    name: str = "bench",
    flops: Amount = None,
    bytes: Amount = None,
    math: str = "auto",
    backward: bool = False,
    mutates: Iterable[int | str] | int | str = (),
    check: bool = True,
    tolerance: float | None = None,
    race: bool = False,
    device: Literal["auto", "gpu", "cpu"] = "auto",
    mode: Literal["burst", "sustained"] = "burst",
    cache: Literal["cold", "warm", "auto"] = "auto",
    max_time: float | None = None,
    precision: float | None = None,
    iterations: int | None = None,
    warmup_iterations: int | None = None,
    explain: bool = False,
    quiet: bool = False,
) -> BenchResult:
    """Checks, times and ranks variants of one function at each point of `over`, and prints their speed-ups.

    A variant that is wrong or raises an exception is reported as such, and the others go on.

    Args:
        variants: functions by name. The first is the reference for the results and the baseline for the times.
        inputs: gets a point's axes by name, and makes the arguments: a tuple, a dictionary of keywords, or one array.
            It is called three times a point, and is best left unseeded.
        over: the values of each axis. Every combination is a point.
        name: starts the name of each row.
        flops, bytes: of one call, as numbers or as functions of the axes.
        backward: time the backward pass alone, and check the gradients too. For PyTorch and JAX.
        mutates: the positions or names of the arguments that the variants write to. They are checked like outputs, and
            restored before each call if they are also read.
        check: False times the variants unchecked, as random ones need.
        tolerance: the relative error to allow, in place of one that follows from the reference's own rounding.
        race: time in full only the variants that may be the fastest.
        math, device, mode, cache, max_time, precision, iterations, warmup_iterations, explain: as for `measure`.
        quiet: print neither the table nor progress.
    """
    timing: dict[str, Any] = {"device": device, "mode": mode, "cache": cache, "math": math, "race": race}
    timing |= {
        "max_time": max_time,
        "precision": precision,
        "iterations": iterations,
        "warmup_iterations": warmup_iterations,
        "explain": explain,
    }
    _native.options(**timing)
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}")
    definition = Definition(
        name=name,
        variants=checked_variants(variants),
        inputs=inputs,
        points=points_of(over, RECORD_KEYS),
        flops=flops,
        bytes=bytes,
        backward=backward,
        mutates=[mutates] if isinstance(mutates, (int, str)) else list(mutates),
        check=check,
        tolerance=tolerance,
        timing=timing,
    )
    if (definitions := collected.get()) is not None:
        definitions.append(definition)
        return Unrun(definition)
    progress = _Progress(len(definition.points), not quiet)
    parts: list[dict[str, Any]] = []
    try:
        _run(definition, progress, parts)
    except KeyboardInterrupt:
        if parts and not quiet:
            progress.clear()
            _result_of(definition, parts).show()
        raise
    finally:
        progress.clear()
    result = _result_of(definition, parts)
    if not quiet:
        result.show()
    return result


class Unrun(BenchResult):
    """What `bench` returns to a file that a suite is loading. The suite keeps the results itself."""

    def __init__(self, definition: Definition) -> None:
        super().__init__({"benchmarks": []}, definition.name, list(definition.variants), [])
        self.definition = definition

    def save(self, path: _program.AnyPath) -> Any:
        return self
