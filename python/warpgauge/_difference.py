"""How far an array is from the expected one, whether rounding explains that, and where it differs."""

from __future__ import annotations

import contextlib
import math
import sys
from dataclasses import dataclass
from typing import Any

from . import _arrays

# Below this a value is a mask, and says nothing of the size of the others.
_MASKED = -1e9
# By the root mean square of the relative error, from about what one rounding costs to what a few do.
_LOWER_PRECISIONS = [("f32", 1e-8, 2e-6), ("TF32 or f16", 1e-4, 1.2e-3), ("bf16", 1.2e-3, 8e-3), ("fp8", 0.015, 0.05)]


@dataclass(frozen=True)
class Tolerance:
    """Both are relative: to the size of the whole array, and to that of one value or its surroundings."""

    overall: float
    each: float
    least_scale: float = 0


def usual_tolerance(epsilon: float) -> Tolerance:
    """What another order of summing or a fast exponential costs. For f32 it is a tenth of what TF32 does."""
    if epsilon > 2**-23:
        return Tolerance(1.5 * epsilon, 6 * epsilon)
    overall = 2e-5 if epsilon == 2**-23 else 1e-12 if epsilon else 0
    return Tolerance(overall, 10 * overall)


def _on_one_footing(actual: Any, expected: Any) -> tuple[Any, Any, Any]:
    """Their module, and both in one type that loses nothing of either."""
    pair = [actual, expected]
    mine, theirs = map(_arrays.of, pair)
    if mine.module is not theirs.module or getattr(actual, "device", None) != getattr(expected, "device", None):
        pair = [_arrays.of(array).to_host(array) for array in pair]
    pair = [_arrays.of(array).to_compute(array) for array in pair]
    finest = min(map(_arrays.epsilon, pair))
    is_complex = any("complex" in _arrays.type_name(array) for array in pair)
    narrow, wide = ("complex64", "complex128") if is_complex else ("float32", "float64")
    name = "int64" if max(map(_arrays.epsilon, pair)) == 0 else narrow if finest >= 2**-23 else wide
    rows = (-1, expected.shape[-1] if expected.shape else 1)
    arrays = _arrays.of(pair[0])
    return arrays.module, *(arrays.cast(array, name).reshape(rows) for array in pair)


class Difference:
    """Of two arrays of one shape. Integers, NaN and infinities must be equal."""

    def __init__(self, actual: Any, expected: Any, least_scale: float = 0) -> None:
        self._shape = tuple(expected.shape)
        self._epsilon = _arrays.epsilon(expected)
        self.overall = self.worst = self.largest = self.scale = 0.0
        if _arrays.size_of(expected) == 0:
            return
        self._module, self._actual, self._expected = _on_one_footing(actual, expected)
        with sys.modules["numpy"].errstate(all="ignore") if "numpy" in sys.modules else contextlib.nullcontext():
            self._measure(least_scale)

    def _measure(self, least_scale: float) -> None:
        xp, actual, expected = self._module, self._actual, self._expected
        if self._epsilon == 0:
            self._shares = actual != expected
            self.largest = float(abs(actual - expected).max())
            self.overall = self.worst = math.inf if self._shares.any() else 0
            return
        is_same = (actual == expected) | (xp.isnan(actual) & xp.isnan(expected))
        error = xp.where(is_same, 0, abs(actual - expected))
        error = xp.where(xp.isnan(error), math.inf, error)
        size = xp.where(xp.isfinite(expected), abs(expected), 0)
        is_counted = xp.real(expected) > _MASKED
        counted = xp.where(is_counted, size, 0)
        # Squares of the values themselves could leave the type's range.
        unit = max(float(counted.max()), least_scale) or 1
        row_scales = xp.sqrt(((counted / unit) ** 2).mean(axis=1, keepdims=True))
        self.scale = max(unit * math.sqrt(float((row_scales**2).mean())), least_scale)
        around = xp.where(row_scales * unit > self.scale, row_scales * unit, self.scale)
        self._shares = xp.where(error == 0, 0, error / xp.maximum(size, around))
        self.largest, self.worst = float(error.max()), float(self._shares.max())
        mean_square = float(((xp.where(is_counted, error, 0) / unit) ** 2).mean())
        self.overall = unit * math.sqrt(mean_square) / self.scale if self.scale else self.worst

    def tolerance_used(self, tolerance: Tolerance) -> float:
        pairs = [(self.overall, tolerance.overall), (self.worst, tolerance.each)]
        return max(0 if error == 0 else error / allowed if allowed else math.inf for error, allowed in pairs)

    def _lower_precision(self) -> str | None:
        # Rounding is spread over all values.
        if not self.worst < 30 * self.overall:
            return None
        names = (name for name, low, high in _LOWER_PRECISIONS if max(low, 1.5 * self._epsilon) <= self.overall < high)
        return next(names, None)

    def _common_factor(self) -> float | None:
        """One that explains most of the error."""
        if not (self.scale and self.worst < math.inf and math.prod(self._shape) > 1):
            return None
        is_counted = self._module.isfinite(self._expected) & (self._module.real(self._expected) > _MASKED)
        actual, expected = (
            self._module.where(is_counted, array, 0) / self.scale for array in (self._actual, self._expected)
        )
        factor = float(self._module.real((actual * expected.conj()).sum() / (abs(expected) ** 2).sum()))
        left = math.sqrt(float((abs(actual - factor * expected) ** 2).mean()))
        return factor if left < self.overall / 4 else None

    def _index_of(self, flat: int) -> list[int]:
        return [flat // math.prod(self._shape[axis + 1 :]) % size for axis, size in enumerate(self._shape)]

    def _box_around(self, is_wrong: Any) -> str:
        is_wrong, ranges = is_wrong.reshape(self._shape), []
        for axis, size in enumerate(self._shape):
            along = is_wrong.swapaxes(0, axis).reshape(size, -1).any(axis=1).tolist()
            first, end = along.index(True), size - along[::-1].index(True)
            ranges.append(":" if end - first == size else str(first) if end - first == 1 else f"{first}:{end}")
        return "" if set(ranges) <= {":"} else f", all in [{', '.join(ranges)}]"

    def describe(self, tolerance: Tolerance) -> str:
        """Completes a sentence that starts with the array's name."""
        is_wrong = self._shares > tolerance.each
        count, total = int(is_wrong.sum()), math.prod(self._shape)
        flat = int((self._shares * 1).reshape(-1).argmax())
        actual, expected = (array.reshape(-1)[flat].item() for array in (self._actual, self._expected))
        digits = "" if self._epsilon == 0 else f".{max(3, min(17, 2 - int(math.log10(min(self.worst, 1) or 1))))}g"
        worst = f"it has {actual:{digits}} for {expected:{digits}}"
        worst = f"at {self._index_of(flat)} {worst}" if self._shape else worst
        unwritten = int((self._module.isnan(self._actual) & is_wrong).sum())
        if unwritten:
            return f"is NaN, or was never written, in {unwritten:,} of {total:,} values{self._box_around(is_wrong)}"
        overall = f"is off by {self.overall:.2g} of its size, where rounding explains {tolerance.overall:.2g}"
        if (factor := self._common_factor()) is not None:
            return f"is about {factor:.4g} times what it should be; {worst}" if factor else f"is all zeros; {worst}"
        if lower := self._lower_precision():
            return f"{overall}, which is like a lower precision, {lower}; {worst}"
        if count == 0:
            return f"{overall}; {worst}"
        return f"differs in {count:,} of {total:,} values{self._box_around(is_wrong)}; {worst}"
