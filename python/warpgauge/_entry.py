"""A `bench` as an entry of a suite. src/workloads/python/python_kind.cpp calls this."""

from __future__ import annotations

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

from . import _frameworks
from ._bench import Unrun, collected
from ._contest import Contest, GpuFault, describe, results_without_times, row_of
from ._definition import Definition, label_of
from ._errors import Error


def _load(file: str, name: str) -> Definition:
    """`name` is what a call of `bench` returned, or a function that makes one such call."""
    path = Path(file)
    sys.path.insert(0, str(path.parent))
    sys.argv = [file]
    specification = importlib.util.spec_from_file_location(
        path.stem if path.stem not in sys.modules else "__entry__", file
    )
    if specification is None or specification.loader is None:
        raise Error(f"{file} is no Python file")
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    definitions: list[Definition] = []
    token = collected.set(definitions)
    try:
        specification.loader.exec_module(module)
        if not hasattr(module, name):
            raise Error(f"{file} defines no {name!r}")
        value = getattr(module, name)
        definitions.clear()
        value = value() if callable(value) else value
    except LookupError as error:
        if not definitions:
            raise
        raise Error(
            f"{describe(error)}\nWhile a suite loads the file, bench runs nothing and has no records."
        ) from error
    finally:
        collected.reset(token)
    if not isinstance(value, Unrun) and len(definitions) != 1:
        raise Error(f"{name!r} in {file} must be what warpgauge.bench returns, or a function that calls that once")
    return value.definition if isinstance(value, Unrun) else definitions[0]


def write_listing(file: str, name: str, answer: str) -> None:
    listing: dict[str, Any]
    try:
        definition = _load(file, name)
        rows = [
            {
                "name": f"/{variant}{label_of(point)}",
                "point": label_of(point),
                "parameters": definition.parameters_of(point, variant),
            }
            for point in definition.points
            for variant in definition.variants
        ]
        listing = {"rows": rows, "needs_gpu": definition.timing["device"] == "gpu"}
        listing |= {
            key: definition.timing[key] for key in ["mode", "cache"] if definition.timing[key] not in ("burst", "auto")
        }
    except Exception as error:
        listing = {"error": describe(error), "lacks_module": isinstance(error, ModuleNotFoundError)}
    Path(answer).write_text(json.dumps(listing))


class Entry:
    def __init__(self, file: str, name: str, device: str, settings: str) -> None:
        self._definition = _load(file, name)
        self._points = {label_of(point): point for point in self._definition.points}
        self._variants: list[str] = []
        self._contest: Contest | str = ""
        given = json.loads(settings)
        given |= given.get("limits", {})
        self._seed = given.get("seed", 0)
        if "max_time_ns" in given:
            given["max_time"] = given["max_time_ns"] / 1e9
        timing = self._definition.timing
        # A callback always runs once before it is timed, so it cannot do without a warm-up.
        timing |= {key: given[key] or timing[key] for key in timing.keys() & given.keys()}
        timing |= {switch: given[switch] for switch in ["race", "explain"] if switch in given}
        timing["device"] = "cpu" if timing["device"] == "cpu" else device

    def start_point(self, point: str) -> None:
        self._point = self._points[point]
        _frameworks.seed(self._seed)
        try:
            self._contest = Contest(self._definition, self._point)
        except GpuFault:
            raise
        except Exception as error:
            self._contest = describe(error)

    def enter(self, variant: str) -> None:
        self._variants.append(variant)
        if isinstance(self._contest, Contest):
            self._contest.enter(variant)

    def finish_point(self) -> list[str]:
        """The results; or a variant that has made the GPU unusable, and how."""
        contest, variants, self._contest, self._variants = self._contest, self._variants, "", []
        if isinstance(contest, str):
            rows = [row_of(self._definition, self._point, name, status="failed", error=contest) for name in variants]
            return [json.dumps(results_without_times(self._definition, rows))]
        try:
            return [json.dumps(contest.finish())]
        except GpuFault as fault:
            return [fault.variant if fault.variant in variants else variants[0], str(fault)]
