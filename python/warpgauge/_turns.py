"""Times several callables that take turns."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _frameworks, _native
from ._calls import Calls, Function, connect, measuring
from ._errors import NoGpuError


@dataclass
class Runner:
    launch: Function
    options: _native.Options
    prepare: Function | None = None


class RunnerFailed(Exception):
    """Its cause is what went wrong."""

    def __init__(self, index: int) -> None:
        self.index = index


def _noting(latest: list[int], index: int, function: Function) -> Function:
    def call() -> object:
        latest[:] = [index]
        return function()

    return call


class _Field:
    """The runners as the library takes them. An error of the library's is blamed on the one that was launched last."""

    def __init__(self, count: int) -> None:
        self.variants = (_native.Variant * count)()
        self.results = (ctypes.c_void_p * count)()
        self.raised: list[list[BaseException]] = [[] for _ in range(count)]
        # The callbacks hold this list and not the field, since a cycle would keep the arguments alive.
        self.latest: list[int] = []

    def enter(self, index: int, launch: Any, options: _native.Options) -> None:
        self.variants[index] = _native.Variant(launch, None, ctypes.pointer(options))

    def check(self, status: int) -> None:
        for index, raised in enumerate(self.raised):
            if raised:
                self.latest[:] = [index]
                raise raised.pop()
        _native.check(status)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        try:
            with measuring:
                yield
        except Exception as error:
            if not self.latest or isinstance(error, NoGpuError):
                raise
            raise RunnerFailed(self.latest[0]) from error
        finally:
            for result in self.results:
                _native.library().warpgauge_result_free(result)


def measure_in_turns(runners: Sequence[Runner]) -> dict[str, Any]:
    """A results.json with a row for each."""
    library = _native.library()
    field = _Field(len(runners))
    with field.running(), tempfile.TemporaryDirectory() as folder:
        for index, runner in enumerate(runners):
            field.latest[:] = [index]
            calls = Calls(runner.launch, runner.prepare)
            launch = connect(
                calls, runner.options, None, field.raised[index], functools.partial(_noting, field.latest, index)
            )
            field.enter(index, launch, runner.options)
        field.check(
            library.warpgauge_measure_variants(
                field.variants, len(runners), _frameworks.current_stream(), field.results
            )
        )
        field.latest.clear()
        file = Path(folder) / "results.json"
        _native.check(library.warpgauge_save(field.results, len(runners), os.fsencode(file)))
        results: dict[str, Any] = json.loads(file.read_bytes())
    return results


@dataclass(frozen=True)
class Standing:
    """Of a race. Those that tie with the fastest have place 1."""

    place: int
    median_ns: float
    samples_ns: list[float]


def race(runners: Sequence[Runner], metric: str) -> tuple[int, list[Standing], str | None]:
    """The winner, how each did, and any reason to distrust the race."""
    library = _native.library()
    field = _Field(len(runners))
    winner = ctypes.c_size_t()
    by = _native.choice("metric", metric, _native.METRICS)
    with field.running():
        for index, runner in enumerate(runners):
            raised = field.raised[index]
            runner.options.repeat = _native.repeat_callback(runner.launch, raised)
            if runner.prepare is not None:
                runner.options.prepare = _native.callback(runner.prepare, raised)
            field.enter(index, _native.callback(_noting(field.latest, index, runner.launch), raised), runner.options)
        stream = _frameworks.current_stream()
        field.check(library.warpgauge_race(field.variants, len(runners), stream, by, field.results, winner))
        standings = [
            Standing(
                library.warpgauge_result_place(result),
                library.warpgauge_result_median_ns(result),
                library.warpgauge_result_samples_ns(result)[: library.warpgauge_result_sample_count(result)],
            )
            for result in field.results
        ]
        return winner.value, standings, _doubt_about(field.results[winner.value])


def _doubt_about(result: int | None) -> str | None:
    library = _native.library()
    if library.warpgauge_result_verdict(result) != _native.UNTRUSTED:
        return None
    causes = json.loads(_native.text(library.warpgauge_result_json(result)))["benchmarks"][0]["trust"]["causes"]
    return next((str(cause["detail"]) for cause in causes if cause["kind"] == "other_process"), None)
