"""Hands a Python callable to the library."""

from __future__ import annotations

import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Any

from . import _decay, _frameworks, _native

Function = Callable[[], object]

# Held from the first call on, since a measurement counts every thread's work. That call may autotune, and so measure.
measuring = threading.RLock()


class Calls:
    """The function as the library calls it. What it returned is kept only until JAX has computed it."""

    def __init__(self, fn: Function, prepare: Function | None) -> None:
        if not callable(fn):
            raise TypeError(f"expected a function without arguments, such as lambda: f(x), not {type(fn).__name__}")
        self.fn = fn
        self.user_prepare = prepare
        self.latest: object = None

    def prepare(self) -> None:
        if self.user_prepare is not None:
            _frameworks.wait_for_jax(self.user_prepare())

    def start(self) -> None:
        self.latest = self.fn()

    def finish(self) -> None:
        _frameworks.wait_for_jax(self.latest)
        self.latest = None

    def decay_since(self, first: dict[tuple[str, int], str]) -> str:
        self.prepare()
        return _decay.decay(first, _decay.states(self.fn, self.fn()))


def _first_call(calls: Calls, options: _native.Options, address: int | None, raised: list[BaseException]) -> None:
    calls.prepare()
    if _native.DEVICES[options.device] == "cpu":
        return calls.start()
    busy_ns = ctypes.c_double()
    stream = _frameworks.current_stream() if address is None else address
    status = _native.library().warpgauge_first_call(_native.callback(calls.start, raised), None, stream, busy_ns)
    if raised:
        raise raised.pop()
    _native.check(status)
    options.first_call_ns = busy_ns.value


def connect(
    calls: Calls,
    options: _native.Options,
    address: int | None,
    raised: list[BaseException],
    wrap: Callable[[Function], Function] = lambda function: function,
) -> Any:
    """Makes the first call, fills in the options' callbacks, and returns the one that launches.

    `wrap` is applied to that one only, so that the loop stays as plain as the user's.
    """
    options.size = ctypes.sizeof(options)
    # The first call also starts the framework, which only then has a stream.
    _first_call(calls, options, address, raised)
    uses_jax = bool(_frameworks.jax_arrays(calls.latest))
    is_inspected = not options.target_time_ns and _native.DEVICES[options.device] != "cpu"
    if is_inspected and (first := _decay.states(calls.fn, calls.latest)):
        options.inspect = _native.inspect_callback(functools.partial(calls.decay_since, first), raised)
    calls.finish()
    options.repeat = _native.repeat_callback(calls.start if uses_jax else calls.fn, raised)
    if uses_jax:
        options.finish = _native.callback(calls.finish, raised)
    if calls.user_prepare is not None:
        options.prepare = _native.callback(calls.prepare, raised)
    return _native.callback(wrap(calls.start if uses_jax else calls.fn), raised)
