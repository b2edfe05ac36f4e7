"""The arguments that variants share, and other values to put in their place."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import Any

from . import _arrays

Values = list[Any]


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
        """Where `values` has the arrays of the arguments with these positions or keywords."""
        owners = [key for key, value in self._items() for _ in _arrays.leaves(value)]
        return [i for i, value in enumerate(self.values()) if owners[i] in keys and _arrays.is_array(value)]

    def top_keys(self) -> list[int | str]:
        return [key for key, _ in self._items()]

    def _items(self) -> Iterable[tuple[Any, Any]]:
        return self.tree.items() if isinstance(self.tree, dict) else enumerate(self.tree)

    def holding(self, values: Values) -> Arguments:
        remaining = iter(values)
        return Arguments(_arrays.mapped(lambda _: next(remaining), self.tree))

    def copy_of(self, values: Values) -> Arguments:
        """With these values at new addresses. An array that is passed twice stays one array."""
        copies = {id(own): _arrays.copy(value) for own, value in zip(self.values(), values) if _arrays.is_array(own)}
        return self.holding([copies.get(id(own), own) for own in self.values()])

    def load(self, values: Values, places: Iterable[int] | None = None) -> None:
        """Writes the values into the same arrays, or replaces those that cannot be written."""
        own = self.values()
        is_replaced = False
        for place in range(len(own)) if places is None else places:
            if _arrays.is_writable(own[place]):
                _arrays.of(own[place]).assign(own[place], values[place])
            elif _arrays.is_array(own[place]):
                own[place], is_replaced = _arrays.copy(values[place]), True
        if is_replaced:
            self.tree = self.holding(own).tree


def _fits(one: Any, other: Any) -> bool:
    if _arrays.is_array(one):
        return _arrays.is_array(other) and (one.shape, one.dtype) == (other.shape, other.dtype)
    return not isinstance(one, (int, float, str)) or (type(one) is type(other) and one == other)


def other_values(known: Values, drawn: Values, chance: random.Random) -> Values:
    """Values for the same arrays: those just drawn, if they fit.

    Floats that came out as before, as under a fixed seed, are scaled. That keeps signs, zeros, order and symmetry.
    """
    if len(known) != len(drawn) or not all(map(_fits, known, drawn)):
        drawn = known
    factor = chance.uniform(0.55, 0.9)

    def choose(old: Any, new: Any) -> Any:
        if not _arrays.is_array(old):
            return old
        is_stale = _arrays.epsilon(old) > 0 and _arrays.same_bits(old, new)
        return _arrays.of(new).scaled(new, factor) if is_stale else _arrays.copy(new)

    return list(map(choose, known, drawn))
