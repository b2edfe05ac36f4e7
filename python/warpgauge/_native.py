"""include/warpgauge/warpgauge.h, through ctypes."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Generator, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from math import ceil
from typing import Any

from ._errors import Error, NoGpuError, NoWorkError
from ._program import library_path

DEVICES = ["gpu", "cpu", "auto"]
MODES = ["burst", "sustained"]
MATHS = ["auto", "f64", "f32", "tf32", "f16", "bf16", "fp8", "s8", "fp4", "f16_acc16"]
CACHES = ["cold", "warm", "auto"]
METRICS = ["auto", "busy", "span", "loop"]
TRUSTED, UNTRUSTED = 0, 2
DATA_STATES = ["sound", "not_finite", "zero"]
_EXCEPTIONS = {2: ValueError, 3: NoGpuError, 4: NoWorkError}

# A callback's second argument is of no use here, and C lets a function ignore the last ones.
Callback = ctypes.CFUNCTYPE(c_int, c_void_p)
RepeatCallback = ctypes.CFUNCTYPE(c_int, c_int64)


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        ("device", c_int64),
        ("mode", c_int64),
        ("cache", c_int64),
        ("max_time_ns", c_int64),
        ("precision", c_double),
        ("iterations", c_int64),
        ("warmup_iterations", c_int64),
        ("flops", c_double),
        ("bytes", c_double),
        ("prepare", Callback),
        ("finish", Callback),
        ("math", c_int64),
        ("target_time_ns", c_int64),
        ("repeat", RepeatCallback),
        ("inspect", Callback),
        ("first_call_ns", c_double),
        ("race", c_int64),
        ("explain", c_int64),
    ]


class Variant(ctypes.Structure):
    _fields_ = [("launch", Callback), ("user", c_void_p), ("options", POINTER(Options))]


_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "version": (c_char_p, []),
    "last_error": (c_char_p, []),
    "measure": (c_int, [Callback, c_void_p, c_void_p, POINTER(Options), POINTER(c_void_p)]),
    "measure_variants": (c_int, [POINTER(Variant), c_size_t, c_void_p, POINTER(c_void_p)]),
    "race": (c_int, [POINTER(Variant), c_size_t, c_void_p, c_int64, POINTER(c_void_p), POINTER(c_size_t)]),
    "save": (c_int, [POINTER(c_void_p), c_size_t, c_char_p]),
    "result_place": (c_int64, [c_void_p]),
    "first_call": (c_int, [Callback, c_void_p, c_void_p, POINTER(c_double)]),
    "result_free": (None, [c_void_p]),
    "result_median_ns": (c_double, [c_void_p]),
    "result_limited_by": (c_char_p, [c_void_p]),
    "result_limit_text": (c_char_p, [c_void_p]),
    "result_verdict": (c_int, [c_void_p]),
    "result_sample_count": (c_size_t, [c_void_p]),
    "result_samples_ns": (POINTER(c_double), [c_void_p]),
    "result_text": (c_char_p, [c_void_p]),
    "result_json": (c_char_p, [c_void_p]),
    "trace_start": (c_int, [c_char_p, POINTER(c_void_p)]),
    "trace_stop": (c_int, [c_void_p]),
}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(library_path()))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, f"warpgauge_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def _positive(name: str, value: float | None, largest: float) -> float:
    """0, which leaves the choice to the library, for None."""
    if value is not None and not 0 < value <= largest:
        raise ValueError(f"{name} must be above 0 and at most {largest:g}, not {value!r}")
    return value or 0


def options(
    *,
    name: str = "",
    device: str = "auto",
    mode: str = "burst",
    cache: str = "auto",
    max_time: float | None = None,
    precision: float | None = None,
    iterations: int | None = None,
    warmup_iterations: int | None = None,
    flops: float | None = None,
    bytes: float | None = None,
    math: str = "auto",
    race: bool = False,
    explain: bool = False,
) -> Options:
    """From those of `measure`."""
    return Options(
        size=ctypes.sizeof(Options),
        name=name.encode(errors="replace"),
        device=choice("device", device, DEVICES),
        mode=choice("mode", mode, MODES),
        cache=choice("cache", cache, CACHES),
        max_time_ns=ceil(1e9 * _positive("max_time", max_time, 86400)),
        precision=_positive("precision", precision, 1),
        iterations=_positive("iterations", iterations, 1e6),
        warmup_iterations=_positive("warmup_iterations", warmup_iterations, 1e6),
        flops=flops or 0,
        bytes=bytes or 0,
        math=choice("math", math, MATHS),
        race=race,
        explain=explain,
    )


def last_error() -> str:
    return str(library().warpgauge_last_error().decode(errors="replace"))


def check(status: int) -> None:
    if status != 0:
        raise _EXCEPTIONS.get(status, Error)(last_error())


def text(answer: bytes | None) -> str:
    if answer is None:
        raise Error(last_error())
    return answer.decode(errors="replace")


def _guarded(function: Callable[[Any], int], raised: list[BaseException]) -> Callable[[Any], int]:
    """Calls `function`; an exception goes to `raised` and stops the measurement.

    Ctrl-C mostly arrives while the library waits, and Python raises it at the next callback's first instruction. In a
    plain function that is before any `try`, and ctypes would swallow it. A generator resumes inside its `try`.
    """

    def calls() -> Generator[int, object, None]:
        try:
            answer = 0
            while True:
                answer = function((yield answer))
        except GeneratorExit:
            raise
        except BaseException as exception:
            raised.append(exception)
        yield -1

    generator = calls()
    next(generator)
    return generator.send


def callback(function: Callable[[], object], raised: list[BaseException]) -> Any:
    def call(_stream: object) -> int:
        function()
        return 0

    return Callback(_guarded(call, raised))


def repeat_callback(function: Callable[[], object], raised: list[BaseException]) -> Any:
    """A plain loop in Python, since each call from C would add a tenth to the launch of a small kernel."""

    def repeat(count: int) -> int:
        for _ in range(count):
            function()
        return 0

    return RepeatCallback(_guarded(repeat, raised))


def inspect_callback(state: Callable[[], str], raised: list[BaseException]) -> Any:
    return Callback(_guarded(lambda _stream: DATA_STATES.index(state()), raised))
