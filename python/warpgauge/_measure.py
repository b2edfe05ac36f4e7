"""Puts a Python callable under the timer."""

from __future__ import annotations

import ctypes
import functools
import json
import statistics
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeVar, overload

from . import _frameworks, _native
from ._calls import Calls, Function, connect, measuring
from ._errors import NoWorkError
from ._measurement import Measurement

_Answer = TypeVar("_Answer")

# A throttled card or slow work may stretch Triton's default 125 ms to 1 s.
_LIMIT_PER_TRITON_TIME = 8
_RETURN_MODES = ["min", "max", "mean", "median", "all"]

# The code of each function that do_bench has called host-bound. An autotuner's candidates share theirs.
_known_as_host_bound: set[object] = set()


def _unwrapped(fn: object) -> object:
    while isinstance(fn, functools.partial):
        fn = fn.func
    return fn


def _name_of(fn: object) -> str:
    fn = _unwrapped(fn)
    return str(getattr(fn, "__name__", type(fn).__name__)).strip("<>")


def _run(calls: Calls, options: _native.Options, stream: object, read: Callable[[ctypes.c_void_p], _Answer]) -> _Answer:
    library = _native.library()
    address = None if stream is None else _frameworks.stream_address(stream)
    raised: list[BaseException] = []
    result = ctypes.c_void_p()
    try:
        with measuring:
            launch = connect(calls, options, address, raised)
            address = _frameworks.current_stream() if address is None else address
            status = library.warpgauge_measure(launch, None, address, options, result)
        if raised:
            raise raised.pop()
        _native.check(status)
        return read(result)
    finally:
        library.warpgauge_result_free(result)


def _measurement_of(result: ctypes.c_void_p) -> Measurement:
    library = _native.library()
    results = json.loads(_native.text(library.warpgauge_result_json(result)))
    limit = library.warpgauge_result_limit_text(result)
    text = _native.text(library.warpgauge_result_text(result))
    return Measurement(results, text, None if limit is None else _native.text(limit))


def measure(
    fn: Function,
    *,
    name: str | None = None,
    device: Literal["auto", "gpu", "cpu"] = "auto",
    mode: Literal["burst", "sustained"] = "burst",
    cache: Literal["cold", "warm", "auto"] = "auto",
    max_time: float | None = None,
    precision: float | None = None,
    iterations: int | None = None,
    warmup_iterations: int | None = None,
    flops: float | None = None,
    bytes: float | None = None,
    math: Literal["auto", "f64", "f32", "tf32", "f16", "bf16", "fp8", "s8", "fp4", "f16_acc16"] = "auto",
    prepare: Function | None = None,
    stream: object = None,
    explain: bool = False,
) -> Measurement:
    """Times `fn()`, called many times: how long one call keeps the GPU busy, and what it takes in a plain loop.

    A JAX function should return its arrays. Whatever `fn` raises is raised here.

    Args:
        name: of the benchmark; by default that of `fn`.
        device: on "cpu" the time is wall time. "auto" takes the GPU if there is one.
        mode: "burst" rests the GPU between calls; "sustained" runs it back to back, at its power limit.
        cache: the GPU's L2 cache at the start of each call. "auto" is cold in a burst, and warm when sustained.
        max_time: stop after this many seconds.
        precision: stop when the median is known to this fraction of itself.
        iterations, warmup_iterations: fixed counts in place of those rules.
        flops, bytes: of one call, for the rates and the roof.
        math: the unit that does the flops, for the roof. "auto" goes by the name of the longest kernel, or else takes
            the 16-bit tensor cores and says so in a note.
        prepare: runs before each call, and is not timed.
        stream: where `fn` puts its work, if that is not PyTorch's or CuPy's current stream.
        explain: after timing, call `fn` some more times, to say what bounds its kernels and what would win most.

    Raises:
        NoWorkError: there is a GPU, and `fn` put nothing on it.
    """
    options = _native.options(
        name=_name_of(fn) if name is None else name,
        device=device,
        mode=mode,
        cache=cache,
        max_time=max_time,
        precision=precision,
        iterations=iterations,
        warmup_iterations=warmup_iterations,
        flops=flops,
        bytes=bytes,
        math=math,
        explain=explain,
    )
    return _run(Calls(fn, prepare), options, stream, _measurement_of)


def _quantile(ordered: Sequence[float], median: float, share: float) -> float:
    """The timer's median resolves less than its step, and the other quantiles keep to their side of it."""
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    plain = low + fraction * (high - low)
    return median if share == 0.5 else min(plain, median) if share < 0.5 else max(plain, median)


def _summary(times: list[float], median: float, quantiles: list[float] | None, return_mode: str) -> float | list[float]:
    ordered = sorted(times)
    median = min(max(median, ordered[0]), ordered[-1])
    if quantiles is not None:
        values = [_quantile(ordered, median, share) for share in quantiles]
        return values[0] if len(values) == 1 else values
    if return_mode == "all":
        return times
    return {"min": ordered[0], "max": ordered[-1], "mean": statistics.fmean(times), "median": median}[return_mode]


def _warn_if_untrusted(result: ctypes.c_void_p) -> None:
    if _native.library().warpgauge_result_verdict(result) == _native.TRUSTED:
        return
    for cause in _measurement_of(result).causes:
        # Few samples are what a short `rep` asks for.
        if cause.kind == "spent_data" or (cause.verdict == "untrusted" and cause.kind != "too_few_samples"):
            warnings.warn(f"this time is {cause.verdict}: {cause.detail}", RuntimeWarning, stacklevel=5)


def _warn_if_host_bound(fn: Function, result: ctypes.c_void_p) -> None:
    library = _native.library()
    code = getattr(_unwrapped(fn), "__code__", type(_unwrapped(fn)))
    if library.warpgauge_result_limited_by(result) != b"host" or code in _known_as_host_bound:
        return
    _known_as_host_bound.add(code)
    limit = _native.text(library.warpgauge_result_limit_text(result))
    message = f"this function is host-bound: {limit}. do_bench gives only the GPU's time; measure gives both"
    warnings.warn(message, RuntimeWarning, stacklevel=5)


def _samples_and_median_ns(fn: Function, result: ctypes.c_void_p) -> tuple[list[float], float]:
    _warn_if_untrusted(result)
    _warn_if_host_bound(fn, result)
    library = _native.library()
    samples = library.warpgauge_result_samples_ns(result)[: library.warpgauge_result_sample_count(result)]
    return samples, library.warpgauge_result_median_ns(result)


@overload
def do_bench(
    fn: Function,
    warmup: float = ...,
    rep: float = ...,
    grad_to_none: Iterable[Any] | None = ...,
    quantiles: None = ...,
    return_mode: Literal["min", "max", "mean", "median"] = ...,
) -> float: ...


@overload
def do_bench(
    fn: Function,
    warmup: float = ...,
    rep: float = ...,
    grad_to_none: Iterable[Any] | None = ...,
    quantiles: Iterable[float] | None = ...,
    return_mode: str = ...,
) -> Any: ...


def do_bench(
    fn: Function,
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Iterable[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """Takes the place of `triton.testing.do_bench`: the milliseconds for which `fn()` keeps the GPU busy.

    Args:
        warmup, rep: milliseconds. It samples for about their sum, and at most eight times that if the card is
            throttled or the work is slow.
        grad_to_none: tensors whose gradients are dropped before each call.
        quantiles: return these, as a list unless there is only one.
        return_mode: without quantiles, "min", "max", "mean", "median", or "all" for every sample.
    """
    _native.choice("return_mode", return_mode, _RETURN_MODES)
    shares = None if quantiles is None else [float(share) for share in quantiles]
    if not all(0 <= share <= 1 for share in shares or []):
        raise ValueError(f"quantiles must be from 0 to 1, not {shares}")
    if not (warmup >= 0 and rep >= 0 and warmup + rep <= 1e7):
        raise ValueError(f"warmup and rep must be from 0 to 10,000,000 ms together, not {warmup!r} and {rep!r}")
    tensors = [] if grad_to_none is None else list(grad_to_none)

    def without_gradients() -> object:
        for tensor in tensors:
            tensor.grad = None
        return fn()

    target_ns = max(1, round(1e6 * (warmup + rep)))
    options = _native.Options(target_time_ns=target_ns, max_time_ns=_LIMIT_PER_TRITON_TIME * target_ns)
    try:
        calls = Calls(without_gradients if tensors else fn, None)
        samples, median_ns = _run(calls, options, None, functools.partial(_samples_and_median_ns, fn))
    except NoWorkError:
        # An autotuned kernel may be given an empty grid, which Triton's own timer lets pass.
        warnings.warn("the function put no work on a GPU, so its time is 0", RuntimeWarning, stacklevel=2)
        samples, median_ns = [0], 0
    return _summary([sample / 1e6 for sample in samples], median_ns / 1e6, shares, return_mode)
