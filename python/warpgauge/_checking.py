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
from ._arguments import Arguments, Values, other_values
from ._difference import Difference, Tolerance, usual_tolerance

Variant = Callable[..., Any]
Outputs = dict[str, Any]

# A variant may lose this many times what the reference does.
_TIMES_REFERENCES_LOSS = 4
# A larger loss means that the reference misread the wider type.
_LARGEST_LOSS = 0.05
# So few values can cancel by chance.
_FEW_VALUES = 256
_POISONED_BLOCKS = 3


@dataclasses.dataclass
class Outcome:
    """Of all the checks of one variant. Without `fault` it has passed so far."""

    fault: str | None = None
    largest_difference: float = 0
    tolerance_used: float = 0


@dataclasses.dataclass
class _Trial:
    values: Values
    expected: Outputs


class ReferenceChangesInputs(ValueError):
    pass


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float, complex))


def _is_equal(one: Any, other: Any) -> bool:
    return _arrays.same_bits(one, other) if _arrays.is_array(one) and _arrays.is_array(other) else bool(one == other)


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
        self._chance = random.Random()
        self._write_only: list[int] = []
        self._first = self._trial_of([_arrays.copy(value) for value in arguments.values()])
        self.renew()
        self._write_only = [place for place in mutated if self._is_write_only(place)]
        self._tolerances = self._learn_tolerances(tolerance)
        self._spoils_outputs = True
        # A reference that keeps state in what it returns cannot bear that, so nor need its rivals.
        self._spoils_outputs = self.check(reference, Outcome()).fault is None

    @property
    def has_outputs(self) -> bool:
        return bool(self._first.expected)

    @property
    def read_and_written(self) -> list[int]:
        return [place for place in self._mutated if place not in self._write_only]

    def renew(self) -> None:
        """Draws values that no variant has seen."""
        # `inputs` may hand out the same arrays each time, and may write to them.
        self._arguments.load(self._first.values)
        self._fresh = self._trial_of(other_values(self._first.values, self._draw().values(), self._chance))
        self._arguments.load(self._first.values)

    def are_inputs_intact(self) -> bool:
        return self._changed_input(self._arguments, self._first.values) is None

    def check(self, variant: Variant, outcome: Outcome) -> Outcome:
        """Stops at the first fault. What the variant raises is raised here."""
        steps = [
            ("", lambda: self._try(variant, self._arguments, self._first, outcome)),
            ("with new values in the same arrays, ", lambda: self._try_twice(variant, outcome)),
            (
                "on new arrays, ",
                lambda: self._try(variant, self._arguments.copy_of(self._first.values), self._first, outcome),
            ),
        ]
        try:
            for when, step in steps:
                step()
                if outcome.fault:
                    outcome.fault = when + outcome.fault
                    break
        finally:
            if _frameworks.is_gpu_usable():
                self._arguments.load(self._first.values)
        return outcome

    def _outputs(self, function: Variant, arguments: Arguments) -> Outputs:
        returned = _arrays.leaves(arguments.call(function))
        values = arguments.values()
        outputs = {
            f"the output{path}": value for path, value in returned if _arrays.is_array(value) or _is_number(value)
        }
        written = {self._names[place]: values[place] for place in self._mutated}
        return outputs | {name: value for name, value in written.items() if _arrays.is_writable(value)}

    def _changed_input(self, arguments: Arguments, values: Values) -> str | None:
        now = arguments.values()
        declared = {id(now[place]) for place in self._mutated}
        for name, held, given in zip(self._names, now, values):
            if _arrays.is_array(held) and id(held) not in declared and not _arrays.same_bits(held, given):
                return name
        return None

    def _trial_of(self, values: Values) -> _Trial:
        arguments = self._arguments.copy_of(values)
        expected = {name: _arrays.copy(value) for name, value in self._outputs(self._reference, arguments).items()}
        if name := self._changed_input(arguments, values):
            raise ReferenceChangesInputs(f"the first variant changes {name}; list that in mutates if it is meant to")
        return _Trial(values, expected)

    def _is_write_only(self, place: int) -> bool:
        arguments = self._arguments.copy_of(self._first.values)
        array = arguments.values()[place]
        # A wrong integer could be an index.
        if not (_arrays.is_writable(array) and _arrays.epsilon(array)):
            return False
        _arrays.of(array).fill(array, 0.37)
        outputs = self._outputs(self._reference, arguments)
        return all(_is_equal(outputs.get(name), value) for name, value in self._first.expected.items())

    def _exact_outputs(self) -> Outputs:
        """The reference's, from the same values in a wider type; none if it does not take those."""

        def widened(value: Any) -> Any:
            epsilon = _arrays.epsilon(value) if _arrays.is_array(value) else 0
            if epsilon < 2**-23:
                return _arrays.copy(value)
            name = (
                "complex128" if "complex" in _arrays.type_name(value) else "float64" if epsilon == 2**-23 else "float32"
            )
            return _arrays.of(value).cast(value, name)

        with contextlib.suppress(Exception), _frameworks.allowing_f64(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self._outputs(self._reference, self._arguments.holding(list(map(widened, self._first.values))))
        return {}

    def _learn_tolerances(self, given: float | None) -> dict[str, Tolerance]:
        inputs = [value for value in self._first.values if _arrays.is_array(value)]
        self._input_epsilon = max(map(_arrays.epsilon, inputs), default=0) or 2**-52
        exact = self._exact_outputs() if given is None else {}
        tolerances = {}
        for name, value in self._first.expected.items():
            if not _arrays.is_array(value):
                continue
            epsilon, size = _arrays.epsilon(value), _arrays.size_of(value)
            others = [value, self._fresh.expected.get(name, value)] if size < _FEW_VALUES else []
            scale = max((Difference(other, other).scale for other in others), default=0)
            overall, each, _ = dataclasses.astuple(usual_tolerance(epsilon))
            if epsilon <= 2**-23:
                # A long sum loses more in one order than in another.
                summed = 3 * epsilon * math.sqrt(sum(map(_arrays.size_of, inputs)) / max(size, 1))
                overall, each = max(overall, summed), max(each, 4 * summed)
            if _arrays.is_array(exact.get(name)) and exact[name].shape == value.shape:
                loss = Difference(value, exact[name], scale)
                if loss.overall < _LARGEST_LOSS and loss.worst < 1:
                    overall = max(overall, _TIMES_REFERENCES_LOSS * loss.overall)
                    each = max(each, _TIMES_REFERENCES_LOSS * loss.worst)
            tolerances[name] = Tolerance(overall, each, scale) if given is None else Tolerance(given, given, scale)
        self._given_tolerance = given
        return tolerances

    def _run(self, variant: Variant, arguments: Arguments, trial: _Trial) -> tuple[Outputs, Outputs]:
        """Its outputs, and copies of them as they were on its return."""
        # Work on a stream that does not wait for this one then finds the values from before.
        if first := next(([value] for value in trial.values if _arrays.is_array(value)), None):
            _arrays.of(first[0]).delay_stream(first[0])
        if arguments is self._arguments:
            arguments.load(trial.values)
        for place in self._write_only:
            _arrays.of(arguments.values()[place]).poison(arguments.values()[place])
        # Freed at once, these are what an allocator hands out next.
        like_outputs = [value for value in trial.expected.values() if _arrays.is_writable(value)]
        for block in [_arrays.copy(value) for value in _POISONED_BLOCKS * like_outputs]:
            _arrays.of(block).poison(block)
        block = None
        outputs = self._outputs(variant, arguments)
        return outputs, {name: _arrays.copy(value) for name, value in outputs.items()}

    def _try(self, variant: Variant, arguments: Arguments, trial: _Trial, outcome: Outcome) -> tuple[Outputs, Outputs]:
        outputs, copies = self._run(variant, arguments, trial)
        outcome.fault = self._fault_in(copies, trial.expected, outcome)
        if name := self._changed_input(arguments, trial.values):
            outcome.fault = f"it changes {name}, which mutates does not list"
        return outputs, copies

    def _try_twice(self, variant: Variant, outcome: Outcome) -> None:
        """A result that is remembered, and not computed, comes back spoilt."""
        outputs, copies = self._try(variant, self._arguments, self._fresh, outcome)
        if outcome.fault or not self._spoils_outputs:
            return
        inputs = set(map(id, self._arguments.values()))
        varying = [
            name
            for name, value in outputs.items()
            if _arrays.is_array(value) and id(value) not in inputs and name in self._first.expected
            if name in self._fresh.expected and not _is_equal(self._first.expected[name], self._fresh.expected[name])
        ]
        if any(_arrays.is_writable(outputs[name]) for name in varying):
            spoilt = [name for name in varying if _arrays.is_writable(outputs[name])]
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

    def _fault_in(self, outputs: Outputs, expected: Outputs, outcome: Outcome) -> str | None:
        if missing := [name for name in expected if name not in outputs]:
            outcome.largest_difference = outcome.tolerance_used = math.inf
            return f"it does not give {missing[0]}, as an array or number"
        faults = (self._fault_of(name, outputs[name], value, outcome) for name, value in expected.items())
        return next(filter(None, faults), None)

    def _fault_of(self, name: str, actual: Any, expected: Any, outcome: Outcome) -> str | None:
        if _is_number(actual) and not _arrays.is_array(actual) or not _arrays.is_array(expected):
            return self._fault_of_number(name, actual, expected, outcome)
        if _arrays.same_bits(actual, expected):
            return None
        if tuple(actual.shape) != tuple(expected.shape):
            outcome.largest_difference = outcome.tolerance_used = math.inf
            return f"{name} has the shape {list(actual.shape)}, not {list(expected.shape)}"
        tolerance = self._tolerances.get(name) or usual_tolerance(_arrays.epsilon(expected))
        difference = Difference(actual, expected, tolerance.least_scale)
        outcome.largest_difference = max(outcome.largest_difference, difference.largest)
        outcome.tolerance_used = max(outcome.tolerance_used, difference.tolerance_used(tolerance))
        if difference.tolerance_used(tolerance) <= 1:
            return None
        if _arrays.epsilon(actual) > _arrays.epsilon(expected) > 0:
            return f"{name} has a lower precision: it is {_arrays.type_name(actual)}, not {_arrays.type_name(expected)}"
        return f"{name} {difference.describe(tolerance)}"

    def _fault_of_number(self, name: str, actual: Any, expected: Any, outcome: Outcome) -> str | None:
        """Python's numbers do not tell what type they were computed in, so the inputs' type counts."""
        if any(_arrays.is_array(value) and _arrays.size_of(value) != 1 for value in (actual, expected)):
            outcome.largest_difference = outcome.tolerance_used = math.inf
            return f"{name} is a number where the reference's is an array, or the other way round"
        actual, expected = (value.item() if _arrays.is_array(value) else value for value in (actual, expected))
        if actual == expected or (actual != actual and expected != expected):
            return None
        share = usual_tolerance(self._input_epsilon).each if self._given_tolerance is None else self._given_tolerance
        scale = max(abs(trial.expected.get(name, 0)) for trial in (self._first, self._fresh))
        allowed = 0 if isinstance(expected, int) else share * float(scale)
        difference = abs(actual - expected) if actual == actual else math.inf
        outcome.largest_difference = max(outcome.largest_difference, difference)
        outcome.tolerance_used = max(outcome.tolerance_used, difference / allowed if allowed > 0 else math.inf)
        return None if difference <= allowed < math.inf else f"{name} is {actual!r}, not {expected!r}"
