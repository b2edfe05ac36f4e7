"""The arguments that variants share, and other values to put in their place."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import Any

from . import _arrays

Values = list[Any]


def _arrays_in(value: object, name: str = "") -> dict[str, Any]:
    return {path: leaf for path, leaf in _arrays.leaves(value, name, opens_objects=True) if _arrays.is_array(leaf)}


class Arguments:
    """A tuple by position, a dictionary by keyword, or else one argument. Arrays may be nested in them."""

    def __init__(self, given: object) -> None:
        self.tree: Any = (
            given if isinstance(given, dict) else tuple(given) if isinstance(given, (tuple, list)) else (given,)
        )

    def call(self, function: Callable[..., Any]) -> Any:
        return function(**self.tree) if isinstance(self.tree, dict) else function(*self.tree)

    def values(self) -> Values:
        return [value for _, value in _arrays.leaves(self.tree)]

    def names(self) -> list[str]:
        """One for each of `values`, such as "argument 0" or "argument 'weights'[1]"."""
        return [f"argument {key!r}{path}" for key, value in self._items() for path, _ in _arrays.leaves(value)]

    def places_of(self, keys: Iterable[int | str]) -> list[int]:
        """Where `values` has the arrays, and the objects that hold some, of the arguments with these keys."""
        owners = [key for key, value in self._items() for _ in _arrays.leaves(value)]
        return [i for i, value in enumerate(self.values()) if owners[i] in keys and _arrays_in(value)]

    def held_arrays(self, places: Iterable[int] | None = None) -> dict[str, Any]:
        """By name, those inside the objects among `values`."""
        names, values = self.names(), self.values()
        held: dict[str, Any] = {}
        for place in range(len(values)) if places is None else places:
            if not _arrays.is_array(values[place]):
                held |= _arrays_in(values[place], names[place])
        return held

    def top_keys(self) -> list[int | str]:
        return [key for key, _ in self._items()]

    def _items(self) -> Iterable[tuple[Any, Any]]:
        return self.tree.items() if isinstance(self.tree, dict) else enumerate(self.tree)

    def holding(self, values: Values) -> Arguments:
        remaining = iter(values)
        return Arguments(_arrays.mapped(lambda _: next(remaining), self.tree))

    def snapshot(self) -> Values:
        return list(map(_arrays.copy, self.values()))

    def copy_of(self, values: Values) -> Arguments:
        """With these values at new addresses, but with the same strides and overlaps."""
        blocks: dict[int, Any] = {}
        twins = {id(own): _arrays.of(own).twin(own, blocks) for own in self.values() if _arrays.is_writable(own)}
        copy = self.holding([twins.get(id(own), own) for own in self.values()])
        copy.load(values)
        return copy

    def load(self, values: Values, places: Iterable[int] | None = None) -> None:
        """Writes the values into the same arrays. JAX's are replaced; a broadcast or read-only one stays as it is."""
        own = self.values()
        is_replaced = False
        for place in range(len(own)) if places is None else places:
            if _arrays.is_writable(own[place]):
                _arrays.of(own[place]).assign(own[place], values[place])
            elif _arrays.is_immutable(own[place]):
                own[place], is_replaced = _arrays.copy(values[place]), True
        if is_replaced:
            self.tree = self.holding(own).tree


class HeldArrays:
    """Those inside arguments that are objects, such as a module's weights. They are watched, but never varied."""

    def __init__(self, arguments: Arguments, places: Iterable[int] | None = None) -> None:
        found = arguments.held_arrays(places).items()
        self._arrays = {name: (array, _arrays.copy(array)) for name, array in found if _arrays.is_writable(array)}

    def changed(self) -> list[str]:
        return [name for name, (array, original) in self._arrays.items() if not _arrays.same_bits(array, original)]

    def restore(self) -> None:
        for array, original in self._arrays.values():
            _arrays.of(array).assign(array, original)


def _fits(one: Any, other: Any) -> bool:
    if _arrays.is_array(one):
        return _arrays.is_array(other) and (one.shape, one.dtype) == (other.shape, other.dtype)
    return not isinstance(one, (int, float, str)) or (type(one) is type(other) and one == other)


def _is_mask(array: Any) -> bool:
    values = _arrays.of(array).to_compute(array)
    return not _arrays.type_name(array).startswith("float8") and bool(((values == 0) | (abs(values) == 1)).all())


def other_values(known: Values, drawn: Values, chance: random.Random) -> Values:
    """Values for the same arrays: those just drawn, if they fit.

    If all floats came out as before, as under a fixed seed, they are scaled. That keeps signs, order and symmetry.
    """
    if len(known) != len(drawn) or not all(map(_fits, known, drawn)):
        drawn = known
    values = [_arrays.copy(new) if _arrays.is_array(old) else old for old, new in zip(known, drawn)]
    floats = [place for place, value in enumerate(values) if _arrays.is_array(value) and _arrays.epsilon(value)]
    if all(_arrays.same_bits(known[place], values[place]) for place in floats):
        factor = chance.uniform(0.55, 0.9)
        for place in [place for place in floats if not _is_mask(values[place])] or floats:
            values[place] = _arrays.of(values[place]).scaled(values[place], factor)
    return values


def rolled_values(values: Values) -> Values:
    """With the rows of the largest array moved by one, unless they are in order, or may be another's indices."""
    arrays = [value for value in values if _arrays.is_array(value) and len(value.shape) > 0]
    largest = max(
        (one for one in arrays if _arrays.epsilon(one) or len(arrays) == 1), key=_arrays.size_of, default=None
    )
    if largest is None or _arrays.type_name(largest).startswith(("complex", "float8", "key")):
        return values
    if bool((largest[1:] >= largest[:-1]).all()):
        return values
    return [_arrays.of(value).rolled(value) if value is largest else value for value in values]
