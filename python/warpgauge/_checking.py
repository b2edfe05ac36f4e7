"""Checks variants against the reference at one point. It catches mistakes and shortcuts, and is no sandbox."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import random
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from . import _arrays, _frameworks
from ._arguments import Arguments, HeldArrays, Values, other_values, rolled_values
from ._difference import Difference
from ._judging import Judge, Outcome, Outputs

Variant = Callable[..., Any]

_POISONED_BLOCKS = 3


@dataclasses.dataclass
class _Trial:
    values: Values
    expected: Outputs


class ReferenceChangesInputs(ValueError):
    pass


def _is_equal(one: Any, other: Any) -> bool:
    if _arrays.is_array(one) or _arrays.is_array(other):
        return _arrays.is_array(one) and _arrays.is_array(other) and _arrays.same_bits(one, other)
    return bool(one == other)


def _widened(value: Any) -> Any:
    epsilon = _arrays.epsilon(value) if _arrays.is_array(value) else 0
    if epsilon < 2**-23:
        return _arrays.copy(value)
    name = "complex128" if "complex" in _arrays.type_name(value) else "float64" if epsilon == 2**-23 else "float32"
    return _arrays.of(value).cast(value, name)


class Checker:
    """The arguments hold their first values again after each of its methods."""

    def __init__(
        self,
        reference: Variant,
        arguments: Arguments,
        draw: Callable[[], Arguments],
        mutated: Sequence[int],
        tolerance: float | None,
    ) -> None:
        self._reference, self._arguments, self._draw, self._mutated = reference, arguments, draw, mutated
        self._names = arguments.names()
        self._held = HeldArrays(arguments)
        # What the reference changes inside objects, such as a norm's running statistics.
        self._stateful: set[str] = set()
        self._declared = set(arguments.held_arrays(mutated))
        self._unchecked: set[str] = set()
        self._chance = random.Random(0)
        self._write_only: list[int] = []
        self._first = self._trial_of(arguments.snapshot())
        self._fresh = self._trial_of(self._drawn())
        exact = self._exact_outputs() if tolerance is None else {}
        self._judge = Judge(self._first.values, self._first.expected, self._fresh.expected, exact, tolerance)
        self._unchecked_of_reference = sorted(self._unchecked)
        self._make_fresh_tell()
        self._write_only = [place for place in mutated if self._is_write_only(place)]
        self._spoils_outputs = True
        # A reference that keeps state in what it returns cannot bear that, so nor need its rivals.
        self._spoils_outputs = self.check(reference, Outcome()).fault is None

    @property
    def has_outputs(self) -> bool:
        return bool(self._first.expected)

    @property
    def read_and_written(self) -> list[int]:
        return [place for place in self._mutated if place not in self._write_only]

    def weaknesses(self) -> list[str]:
        """What the checks cannot show here."""
        notes = [f"{name} was not checked, since it holds no array or number" for name in self._unchecked_of_reference]
        if undeclared := sorted(self._stateful - self._declared):
            notes.append(f"the reference changes {undeclared[0]}, which is checked only if mutates lists that argument")
        notes += self._judge.loose_outputs
        if not self.has_outputs:
            return ["no result was checked, since the reference returns no array or number, and mutates lists none"]
        arrays = {name: value for name, value in self._first.expected.items() if _arrays.is_array(value)}
        blank = [
            name for name, value in arrays.items() if _arrays.size_of(value) > 1 and Difference(value, value).scale == 0
        ]
        notes += [
            f"the check of {name} shows little, since the reference's is all zeros or not finite" for name in blank
        ]
        if not blank and self._is_fresh_alike():
            notes.append(
                "a remembered result would pass, since the reference's never changes; draw the inputs unseeded"
            )
        return notes

    def renew(self) -> None:
        """Draws values that no variant has seen."""
        self._fresh = self._trial_of(self._drawn())
        self._make_fresh_tell()

    def restore(self) -> None:
        self._arguments.load(self._first.values)
        self._held.restore()

    def are_inputs_intact(self) -> bool:
        return self._changed_input(self._arguments, self._first.values) is None

    def check(self, variant: Variant, outcome: Outcome) -> Outcome:
        """Stops at the first fault. What the variant raises is raised here."""
        first, arguments = self._first, self._arguments
        steps: dict[str, Callable[[], object]] = {
            "": lambda: self._try(variant, arguments, first, outcome),
            "with new values in the same arrays, ": lambda: self._try_twice(variant, outcome),
            "on new arrays, ": lambda: self._try(variant, arguments.copy_of(first.values), first, outcome),
        }
        try:
            for when, step in steps.items():
                step()
                if outcome.fault:
                    outcome.fault = when + outcome.fault
                    break
        finally:
            if _frameworks.is_gpu_usable():
                self.restore()
        return outcome

    def _drawn(self) -> Values:
        # `inputs` may hand out the same arrays each time, and may write to them.
        self.restore()
        values = other_values(self._first.values, self._draw().values(), self._chance)
        self.restore()
        return values

    def _is_fresh_alike(self) -> bool:
        return self._judge.fault_in(self._first.expected, self._fresh.expected, Outcome()) is None

    def _make_fresh_tell(self) -> None:
        """A norm or a sort's order does not change under scaling."""
        if self.has_outputs and self._is_fresh_alike():
            self._fresh = self._trial_of(rolled_values(self._fresh.values))

    def _outputs(self, function: Variant, arguments: Arguments) -> Outputs:
        outputs = {}
        for path, value in _arrays.leaves(arguments.call(function), opens_objects=True):
            if _arrays.is_array(value) or isinstance(value, (int, float, complex)):
                outputs[f"the output{path}"] = value
            elif value is not None:
                self._unchecked.add(f"the output{path}")
        outputs |= {name: _arrays.copy(array) for name, array in arguments.held_arrays(self._mutated).items()}
        values = arguments.values()
        return outputs | {
            self._names[place]: values[place] for place in self._mutated if _arrays.is_writable(values[place])
        }

    def _changed_input(self, arguments: Arguments, values: Values) -> str | None:
        now = arguments.values()
        declared = {id(now[place]) for place in self._mutated}
        for name, held, given in zip(self._names, now, values):
            if _arrays.is_array(held) and id(held) not in declared and not _arrays.same_bits(held, given):
                return name
        return next((name for name in self._held.changed() if name not in self._stateful | self._declared), None)

    def _trial_of(self, values: Values) -> _Trial:
        arguments = self._arguments.copy_of(values)
        # Arrays that overlap, or cannot be written, may not have taken them as they were.
        values = arguments.snapshot()
        outputs = self._outputs(self._reference, arguments)
        written = {id(arguments.values()[place]): self._names[place] for place in self._mutated}
        # An operation in place need not also return its argument.
        expected = {
            name: _arrays.copy(value)
            for name, value in outputs.items()
            if written.get(id(value), name) == name or name in self._names
        }
        self._stateful.update(self._held.changed())
        self._held.restore()
        if name := self._changed_input(arguments, values):
            raise ReferenceChangesInputs(f"the first variant changes {name}; list that in mutates if it is meant to")
        return _Trial(values, expected)

    def _is_write_only(self, place: int) -> bool:
        # A wrong integer could be an index.
        array = self._arguments.values()[place]
        if not (_arrays.is_writable(array) and _arrays.epsilon(array)):
            return False
        # A maximum may ignore NaN, and a factor of zero ignores all else.
        return all(self._ignores(place, value) for value in (0.37, math.nan))

    def _ignores(self, place: int, filling: float) -> bool:
        arguments = self._arguments.copy_of(self._first.values)
        array = arguments.values()[place]
        _arrays.of(array).fill(array, filling)
        outputs = self._outputs(self._reference, arguments)
        self._held.restore()
        return all(_is_equal(outputs.get(name), value) for name, value in self._first.expected.items())

    def _exact_outputs(self) -> Outputs:
        """The reference's, from the same values in a wider type; none if it does not take those."""
        held = zip(self._arguments.values(), self._first.values)
        # A copy that is laid out otherwise would not suit a kernel that was told the strides.
        if not all(_arrays.of(own).has_layout_of(own, copy) for own, copy in held if _arrays.is_writable(own)):
            return {}
        with _frameworks.allowing_f64(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return self._outputs(self._reference, self._arguments.holding(list(map(_widened, self._first.values))))
            except Exception:
                return {}
            finally:
                self._held.restore()

    def _poison_memory(self, trial: _Trial) -> None:
        """Freed at once, these blocks are what an allocator hands out next."""
        like_outputs = [value for value in trial.expected.values() if _arrays.is_writable(value)]
        for block in [_arrays.copy(value) for value in _POISONED_BLOCKS * like_outputs]:
            _arrays.of(block).poison(block)

    def _try(self, variant: Variant, arguments: Arguments, trial: _Trial, outcome: Outcome) -> tuple[Outputs, Outputs]:
        """Returns its outputs, and copies of them as they were on its return."""
        self._held.restore()
        # Work on a stream that does not wait for this one then finds the values from before.
        for array in list(filter(_arrays.is_array, trial.values))[:1]:
            _arrays.of(array).delay_stream(array)
        if arguments is self._arguments:
            arguments.load(trial.values)
        for place in self._write_only:
            _arrays.of(arguments.values()[place]).poison(arguments.values()[place])
        self._poison_memory(trial)
        outputs = self._outputs(variant, arguments)
        copies = {name: _arrays.copy(value) for name, value in outputs.items()}
        outcome.fault = self._judge.fault_in(copies, trial.expected, outcome)
        if name := self._changed_input(arguments, trial.values):
            outcome.fault = f"it changes {name}, which mutates does not list"
        return outputs, copies

    def _try_twice(self, variant: Variant, outcome: Outcome) -> None:
        """A result that is remembered, and not computed, comes back spoilt."""
        outputs, copies = self._try(variant, self._arguments, self._fresh, outcome)
        if outcome.fault or not self._spoils_outputs:
            return
        inputs, first, fresh = set(map(id, self._arguments.values())), self._first.expected, self._fresh.expected
        own = [name for name, value in outputs.items() if _arrays.is_array(value) and id(value) not in inputs]
        varying = [name for name in own if not _is_equal(first.get(name), fresh.get(name))]
        if spoilt := [name for name in varying if _arrays.is_writable(outputs[name])]:
            for name in spoilt:
                _arrays.of(outputs[name]).poison(outputs[name])
            self._try(variant, self._arguments, self._fresh, outcome)
            is_remembered = outcome.fault is not None
            for name in spoilt if is_remembered else []:
                # A CUDA graph's framework may refuse to touch an old output.
                with contextlib.suppress(RuntimeError):
                    _arrays.of(outputs[name]).assign(outputs[name], copies[name])
        elif self._mutated or not _frameworks.jax_arrays(outputs):
            return
        else:
            again = self._outputs(variant, self._arguments)
            is_remembered = any(again.get(name) is outputs[name] for name in varying)
        if is_remembered:
            outcome.fault = "a second call hands back the first one's result, and does not compute it"
