"""What `bench` was asked to do, checked."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Union

from ._arguments import Arguments
from ._backward import requiring_gradients

Point = dict[str, Any]
Amount = Union[float, Callable[..., float], None]

MOST_ROWS = 100_000


def word_for(value: object) -> str:
    if isinstance(value, (tuple, list)):
        return "x".join(map(word_for, value))
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def label_of(point: Point) -> str:
    """The end of its rows' names: "/m=1,n=2", or nothing without axes."""
    words = ",".join(f"{axis}={word_for(value)}" for axis, value in point.items())
    return "/" + words.replace("/", "_") if point else ""


def _at(point: Point, role: str, given: Any) -> Any:
    """A function gets the axes that it names. One axis may have any name, and `*values` gets them all."""
    if not callable(given):
        return given
    signature = inspect.signature(given)
    kinds = {one.kind for one in signature.parameters.values()}
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds
    by_name = {name for name, one in signature.parameters.items() if one.kind is not one.POSITIONAL_ONLY}
    named = {axis: value for axis, value in point.items() if takes_any or axis in by_name}
    is_by_position = (
        not named and signature.parameters and (len(point) == 1 or inspect.Parameter.VAR_POSITIONAL in kinds)
    )
    positional = tuple(point.values()) if is_by_position else ()
    try:
        signature.bind(*positional, **named)
        fits = bool(named or positional or not point or (role != "inputs" and not signature.parameters))
    except TypeError:
        fits = False
    if fits:
        return given(*positional, **named)
    raise TypeError(f"{role} takes {signature}, but it is called with the axes of over: {', '.join(point) or 'none'}")


@dataclass
class Definition:
    name: str
    variants: dict[str, Callable[..., Any]]
    inputs: Any
    points: list[Point]
    flops: Amount
    bytes: Amount
    backward: bool
    mutates: list[int | str]
    check: bool
    tolerance: float | None
    # Those of `measure`, and `race`.
    timing: dict[str, Any]

    @property
    def baseline(self) -> str:
        return next(iter(self.variants))

    def arguments_at(self, point: Point) -> Arguments:
        arguments = Arguments(() if self.inputs is None else _at(point, "inputs", self.inputs))
        return requiring_gradients(arguments) if self.backward else arguments

    def work_at(self, point: Point) -> dict[str, Any]:
        return {"flops": _at(point, "flops", self.flops), "bytes": _at(point, "bytes", self.bytes)}

    def mutated_places(self, arguments: Arguments) -> list[int]:
        """An argument that is passed by position can also be named as the first variant names it."""
        keys = list(self.mutates)
        if any(isinstance(key, str) for key in keys) and not isinstance(arguments.tree, dict):
            names = list(inspect.signature(self.variants[self.baseline]).parameters)
            keys = [names.index(key) if key in names else key for key in keys]
        if unknown := [key for key in keys if key not in arguments.top_keys()]:
            raise ValueError(f"mutates lists {unknown[0]!r}, but the arguments are {arguments.top_keys()}")
        return arguments.places_of(keys)

    def parameters_of(self, point: Point, variant: str) -> dict[str, str]:
        return {"variant": variant, **{axis: word_for(value) for axis, value in point.items()}}


def checked_variants(variants: object) -> dict[str, Callable[..., Any]]:
    if not isinstance(variants, Mapping):
        raise TypeError(
            f"variants must map names to functions, such as {{'plain': f}}, not be a {type(variants).__name__}"
        )
    if not variants:
        raise ValueError("variants is empty")
    for name, variant in variants.items():
        if not isinstance(name, str) or not name or not callable(variant):
            raise TypeError(f"variants must map names to functions, and has {name!r}: {type(variant).__name__}")
    return dict(variants)


def points_of(over: Mapping[str, Iterable[Any]] | None, reserved: Iterable[str]) -> list[Point]:
    """Every combination, with the last axis varying fastest."""
    if over is not None and not isinstance(over, Mapping):
        raise TypeError(
            f"over must map axes to their values, such as {{'n': [256, 512]}}, not be a {type(over).__name__}"
        )
    axes = {}
    for axis, values in (over or {}).items():
        if not isinstance(axis, str) or axis in reserved:
            raise ValueError(f"{axis!r} cannot name an axis: it must be text, and no key that a record has itself")
        axes[axis] = [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
        words = [word_for(value).replace("/", "_") for value in axes[axis]]
        if not words or len(set(words)) < len(words):
            raise ValueError(f"the axis {axis!r} needs values that differ as text, and has {words}")
    if math.prod(map(len, axes.values())) > MOST_ROWS:
        raise ValueError(f"over has more than {MOST_ROWS:,} points")
    return [dict(zip(axes, values)) for values in itertools.product(*axes.values())]
