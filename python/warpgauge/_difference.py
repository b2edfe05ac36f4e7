"""How far an array is from the expected one, whether rounding explains that, and where it differs."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import _arrays

# Below this a value is a mask, and says nothing of the size of the others.
_MASKED = -1e9
# So is one below this, such as -10,000 or f16's lowest, if all others are this many times smaller.
_PERHAPS_MASKED, _GAP_TO_MASKS = -9000, 30
# Working on a part takes about 30 bytes for each of its values.
_VALUES_IN_A_PART = 1 << 23
# What stands for a row in a vector.
_BLOCK = 1024
# Fewer values can cancel, or lean to one side, by chance.
FEW_VALUES = 256
# For a result of the type with this epsilon, by the error's root mean square: from what one rounding costs to a few.
_LOWER_PRECISIONS = [
    (2**-52, "f32", 1e-8, 2e-6),
    (2**-23, "TF32 or f16", 1e-4, 1.2e-3),
    (2**-23, "bf16", 1.2e-3, 8e-3),
    (2**-10, "bf16", 1.5e-3, 8e-3),
    (2**-10, "fp8", 0.015, 0.05),
    (2**-7, "fp8", 0.015, 0.05),
]


@dataclass(frozen=True)
class Tolerance:
    """All are relative. Of integers, `overall` is the share that may differ."""

    # The errors' root mean square, each against its row.
    overall: float
    # One error, against its value or its row.
    each: float
    # A factor that all values have in common. Rounding has none.
    bias: float
    least_scale: float = 0


def usual_tolerance(epsilon: float) -> Tolerance:
    """What another order of summing or a fast exponential costs. For f32 it is a tenth of what TF32 does."""
    if epsilon > 2**-23:
        return Tolerance(1.5 * epsilon, 6 * epsilon, 0.75 * epsilon)
    overall = 2e-5 if epsilon == 2**-23 else 1e-12 if epsilon else 0
    return Tolerance(overall, 10 * overall, overall)


def _quietly() -> contextlib.AbstractContextManager[Any]:
    numpy = sys.modules.get("numpy")
    return numpy.errstate(all="ignore") if numpy else contextlib.nullcontext()


class Difference:
    """Of two arrays of one shape. NaN and infinities must be equal."""

    def __init__(self, actual: Any, expected: Any, least_scale: float = 0) -> None:
        self._shape, self._size = tuple(expected.shape), _arrays.size_of(expected)
        self._epsilon = _arrays.epsilon(expected)
        self.overall = self.worst = self.bias = self.largest = 0.0
        # The size of a typical row; 0 if no value is finite and not zero.
        self.scale = 0.0
        self._factor, self._is_mostly_bias, self._masked = 1.0, False, _MASKED
        pair = [actual, expected]
        if (
            _arrays.of(actual).module is not _arrays.of(expected).module
            or len({str(getattr(one, "device", "")) for one in pair}) > 1
        ):
            pair = [_arrays.of(array).to_host(array) for array in pair]
        self._pair = [_arrays.of(array).to_compute(array).reshape(-1) for array in pair]
        self._module = _arrays.of(self._pair[0]).module
        with _quietly():
            if self._epsilon == 0:
                self._measure_integers()
            elif self._size > 0:
                self._masked = self._mask_level()
                self.scale = max(self._typical_row(), least_scale)
                self._measure_floats()

    def _parts(self) -> Iterator[tuple[Any, Any]]:
        """Whole rows of both, in a type that loses nothing of either."""
        epsilons = list(map(_arrays.epsilon, self._pair))
        is_complex = any("complex" in _arrays.type_name(array) for array in self._pair)
        narrow, wide = ("complex64", "complex128") if is_complex else ("float32", "float64")
        name = "int64" if max(epsilons) == 0 else narrow if min(epsilons) >= 2**-23 else wide
        has_rows = len(self._shape) > 1 and 0 < self._shape[-1] <= _VALUES_IN_A_PART
        width, start = self._shape[-1] if has_rows else _BLOCK, 0
        while start < self._size:
            width = min(width, self._size - start)
            end = start + min(self._size - start, _VALUES_IN_A_PART) // width * width
            actual, expected = (_arrays.of(one).cast(one[start:end], name).reshape(-1, width) for one in self._pair)
            yield actual, expected
            start = end

    def _measure_integers(self) -> None:
        for actual, expected in self._parts():
            self.largest = max(self.largest, float(abs(actual - expected).max()))
            self.overall += int((actual != expected).sum()) / self._size
            self.scale = max(self.scale, float(abs(expected).max()))

    def _mask_level(self) -> float:
        xp, nearest, largest = self._module, math.inf, 0.0
        if all(float(xp.real(expected).min()) > _PERHAPS_MASKED for _, expected in self._parts()):
            return _MASKED
        for _, expected in self._parts():
            is_low, sizes = xp.real(expected) <= _PERHAPS_MASKED, abs(expected)
            nearest = min(nearest, float(xp.where(is_low, sizes, math.inf).min()))
            largest = max(largest, float(xp.where(xp.isfinite(expected) & ~is_low, sizes, 0).max()))
        return _PERHAPS_MASKED if 0 < largest * _GAP_TO_MASKS < nearest else _MASKED

    def _counted(self, expected: Any) -> Any:
        return self._module.isfinite(expected) & (self._module.real(expected) > self._masked)

    def _row_scales(self, expected: Any) -> Any:
        sizes = self._module.where(self._counted(expected), abs(expected), 0)
        # Squares of the values themselves could leave the type's range.
        unit = float(sizes.max()) or 1
        return unit * self._module.sqrt(((sizes / unit) ** 2).mean(axis=1, keepdims=True))

    def _typical_row(self) -> float:
        """The root mean square of all, unless a few rows make that."""
        scales = self._module.concatenate([self._row_scales(expected) for _, expected in self._parts()])
        unit = float(scales.max())
        if unit == 0:
            return 0
        return min(
            unit * math.sqrt(float(((scales / unit) ** 2).mean())), 4 * float(self._module.median(scales[scales > 0]))
        )

    def _shares(self, actual: Any, expected: Any) -> tuple[Any, Any, Any]:
        """Each error, as it is and as a share of its value or row; and the rows' scales."""
        xp = self._module
        if self._epsilon == 0:
            return None, (actual != expected) * 1.0, None
        is_same = (actual == expected) | (xp.isnan(actual) & xp.isnan(expected))
        error = xp.where(is_same, 0, abs(actual - expected))
        error = xp.where(xp.isnan(error), math.inf, error)
        rows = self._row_scales(expected).clip(self.scale, None)
        around = xp.maximum(xp.where(xp.isfinite(expected), abs(expected), 0), rows)
        return error, xp.where(error == 0, 0, error / around), rows

    def _measure_floats(self) -> None:
        xp = self._module
        squares = agreement = weight = 0.0
        for actual, expected in self._parts():
            error, shares, rows = self._shares(actual, expected)
            self.largest, self.worst = max(self.largest, float(error.max())), max(self.worst, float(shares.max()))
            if 0 < self.worst < math.inf and self.scale > 0:
                is_counted = self._counted(expected)
                errors, values = (xp.where(is_counted, one / rows, 0) for one in (actual - expected, expected))
                squares += float((abs(errors) ** 2).sum())
                agreement += float(xp.real(errors * values.conj()).sum())
                weight += float((abs(values) ** 2).sum())
        self.overall = math.sqrt(squares / self._size) if weight else self.worst
        if weight and self.worst < math.inf:
            self._factor += agreement / weight
            left = squares - agreement**2 / weight
            self._is_mostly_bias = left < 0.2 * min(squares, weight * max(self._factor**2, 1e-5))
            self.bias = abs(agreement / weight) * (self._size >= FEW_VALUES)

    def tolerance_used(self, tolerance: Tolerance) -> float:
        pairs = [(self.overall, tolerance.overall), (self.worst, tolerance.each), (self.bias, tolerance.bias)]
        return max(0 if error == 0 else error / allowed if allowed else math.inf for error, allowed in pairs)

    def _is_like_rounding(self) -> bool:
        """Such errors are spread over all values, and neighbours' have nothing in common."""
        if self._size < FEW_VALUES or not self.worst < 30 * self.overall:
            return False
        xp = self._module
        actual, expected = (xp.real(array).reshape(-1) for array in next(self._parts()))
        errors = xp.where(self._counted(expected), (actual - expected) / self.scale, 0)
        for series in [errors, errors * xp.sign(xp.where(self._counted(expected), expected, 0))]:
            centred = series - series.mean()
            if not abs(float((centred[1:] * centred[:-1]).mean())) < 0.2 * float((centred**2).mean()):
                return False
        return True

    def _index_of(self, flat: int) -> list[int]:
        return [flat // math.prod(self._shape[axis + 1 :]) % size for axis, size in enumerate(self._shape)]

    def _extent_of(self, is_wrong: Any) -> str:
        """Such as "3 of 64 values, all in [:, 7]"."""
        is_wrong, ranges = is_wrong.reshape(self._shape), []
        for axis, size in enumerate(self._shape):
            along = is_wrong.swapaxes(0, axis).reshape(size, -1).any(axis=1)
            first, end = int((along * 1).argmax()), size - int((self._module.flip(along, (0,)) * 1).argmax())
            ranges.append(":" if end - first == size else str(first) if end - first == 1 else f"{first}:{end}")
        box = "" if set(ranges) <= {":"} else f", all in [{', '.join(ranges)}]"
        return f"{int(is_wrong.sum()):,} of {self._size:,} values{box}"

    def describe(self, tolerance: Tolerance) -> str:
        """Completes a sentence that starts with the array's name."""
        wrong, unwritten, worst_of_parts, start = [], [], [], 0
        with _quietly():
            for actual, expected in self._parts():
                shares = self._shares(actual, expected)[1].reshape(-1)
                wrong.append(shares > (tolerance.each if self._epsilon else 0))
                unwritten.append(wrong[-1] & self._module.isnan(actual).reshape(-1))
                at = int(shares.argmax())
                values = [array.reshape(-1)[at].item() for array in (actual, expected)]
                worst_of_parts.append((float(shares[at]), start + at, *values))
                start += len(shares)
            is_wrong, is_unwritten = map(self._module.concatenate, [wrong, unwritten])
            if is_unwritten.any():
                return f"is NaN, or was never written, in {self._extent_of(is_unwritten)}"
            _, place, actual, expected = max(worst_of_parts, key=lambda worst: worst[0])
            digits = "" if self._epsilon == 0 else f".{_digits_to_show(self.worst)}g"
            where = f"at {self._index_of(int(place))} " * bool(self._shape)
            return f"{self._pattern(tolerance, is_wrong)}; {where}it has {actual:{digits}} for {expected:{digits}}"

    def _pattern(self, tolerance: Tolerance, is_wrong: Any) -> str:
        if self._size > 1 and self._is_mostly_bias:
            if abs(self._factor) < 1e-6:
                return "is all zeros"
            return f"is about {self._factor:.{_digits_to_show(abs(self._factor - 1))}g} times what it should be"
        overall = f"is off by {self.overall:.2g} of its size, where rounding explains {tolerance.overall:.2g}"
        for epsilon, name, low, high in _LOWER_PRECISIONS:
            if epsilon == self._epsilon and low <= self.overall < high and self._is_like_rounding():
                return f"{overall}, as if computed in a lower precision, {name}"
        return f"differs in {self._extent_of(is_wrong)}" if is_wrong.any() else overall


def _digits_to_show(share: float) -> int:
    return max(3, min(17, 3 - int(math.log10(min(share, 1) or 1))))
