"""Whether a variant's outputs are the reference's, within what that loses to rounding itself."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from . import _arrays
from ._difference import FEW_VALUES, Difference, Tolerance, usual_tolerance

Outputs = dict[str, Any]

# In the name of an output that only variants which share a parameter have in common.
SHARED = "parameter #"
# A variant may lose this many times what the reference does.
_TIMES_REFERENCES_LOSS = 4
# A larger loss means that the reference misread the wider type.
_LARGEST_LOSS = 0.05
# A learnt tolerance above this, and well above the type's usual one, is worth a note.
_LOOSE = 0.01


@dataclasses.dataclass
class Outcome:
    """Of all the checks of one variant. Without `fault` it has passed so far."""

    fault: str | None = None
    largest_difference: float = 0
    tolerance_used: float = 0
    has_own_weights: bool = False

    def note(self, difference: float, tolerance_used: float) -> None:
        self.largest_difference = max(self.largest_difference, difference)
        self.tolerance_used = max(self.tolerance_used, tolerance_used)


class Judge:
    """`first` and `second` are the reference's outputs for two sets of `inputs`; `exact` is `first` in a wider type."""

    def __init__(self, inputs: list[Any], first: Outputs, second: Outputs, exact: Outputs, given: float | None) -> None:
        arrays = list(filter(_arrays.is_array, inputs))
        self._input_count = sum(map(_arrays.size_of, arrays))
        self._input_epsilon = max(map(_arrays.epsilon, arrays), default=0) or 2**-52
        self._given = given
        self.loose_outputs: list[str] = []
        self._tolerances = {
            name: self._learn(name, value, second.get(name, value), exact.get(name)) for name, value in first.items()
        }

    def _learn(self, name: str, value: Any, second: Any, exact: Any) -> Tolerance:
        if not _arrays.is_array(value):
            # Python's numbers do not tell what type they were computed in.
            share = usual_tolerance(self._input_epsilon).each if self._given is None else self._given
            share *= not isinstance(value, int)
            return Tolerance(share, share, share, max(abs(value), abs(second)))
        epsilon, size = _arrays.epsilon(value), _arrays.size_of(value)
        scale = max(Difference(one, one).scale for one in (value, second)) if size < FEW_VALUES else 0
        if self._given is not None:
            return Tolerance(self._given, self._given, self._given, scale)
        bounds = [dataclasses.astuple(usual_tolerance(epsilon))[:3]]
        if epsilon <= 2**-23:
            # A long sum loses more in one order than in another.
            summed = 3 * epsilon * math.sqrt(self._input_count / max(size, 1))
            bounds.append((summed, 4 * summed, summed))
        if epsilon and _arrays.is_array(exact) and exact.shape == value.shape:
            loss = Difference(value, exact, scale)
            if loss.overall < _LARGEST_LOSS and loss.worst < 1:
                bounds.append(tuple(_TIMES_REFERENCES_LOSS * one for one in (loss.overall, loss.worst, loss.bias)))
                if bounds[-1][0] > max(_LOOSE, _TIMES_REFERENCES_LOSS * bounds[0][0]):
                    self.loose_outputs.append(
                        f"errors of {bounds[-1][0]:.1%} pass in {name}, since the reference's own moves by "
                        f"{loss.overall:.1%} in a wider type; set tolerance if rounding is not the cause"
                    )
                # A variant in the reference's own precision may truncate where that rounds.
                bounds.append((0, 0, bounds[-1][0] * (epsilon <= 2**-23)))
        overall, each, bias = map(max, zip(*bounds))
        return Tolerance(overall, each, bias, scale)

    def fault_in(self, outputs: Outputs, expected: Outputs, outcome: Outcome) -> str | None:
        for name, value in expected.items():
            if name not in outputs and SHARED not in name:
                outcome.note(math.inf, math.inf)
                return f"it does not give {name}, as an array or number"
            outcome.has_own_weights |= name not in outputs
            if name in outputs and (fault := self._fault_of(name, outputs[name], value, outcome)):
                return f"{name} {fault}"
        return None

    def _fault_of(self, name: str, actual: Any, expected: Any, outcome: Outcome) -> str | None:
        if not (_arrays.is_array(actual) and _arrays.is_array(expected)):
            return self._fault_of_number(self._tolerances.get(name, usual_tolerance(0)), actual, expected, outcome)
        if _arrays.same_bits(actual, expected):
            return None
        if tuple(actual.shape) != tuple(expected.shape):
            outcome.note(math.inf, math.inf)
            return f"has the shape {list(actual.shape)}, not {list(expected.shape)}"
        tolerance = self._tolerances.get(name) or usual_tolerance(_arrays.epsilon(expected))
        difference = Difference(actual, expected, tolerance.least_scale)
        outcome.note(difference.largest, difference.tolerance_used(tolerance))
        if difference.tolerance_used(tolerance) <= 1:
            return None
        is_narrower = _arrays.epsilon(actual) > _arrays.epsilon(expected) > 0
        if is_narrower and difference.overall <= usual_tolerance(_arrays.epsilon(actual)).overall:
            return f"has a lower precision: it is {_arrays.type_name(actual)}, not {_arrays.type_name(expected)}"
        return difference.describe(tolerance)

    @staticmethod
    def _fault_of_number(tolerance: Tolerance, actual: Any, expected: Any, outcome: Outcome) -> str | None:
        if any(_arrays.is_array(value) and _arrays.size_of(value) != 1 for value in (actual, expected)):
            outcome.note(math.inf, math.inf)
            return "is a number where the reference's is an array, or the other way round"
        actual, expected = (value.item() if _arrays.is_array(value) else value for value in (actual, expected))
        if actual == expected or (actual != actual and expected != expected):
            return None
        allowed = tolerance.each * max(tolerance.least_scale, abs(expected))
        difference = abs(actual - expected) if actual == actual and expected == expected else math.inf
        used = difference / allowed if 0 < allowed < math.inf else math.inf
        outcome.note(difference, used)
        return None if used <= 1 else f"is {actual!r}, not {expected!r}"
