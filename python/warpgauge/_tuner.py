"""Triton's autotuner, with a race in the place of its timing of one configuration after another."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import json
import math
import os
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner, JITFunction, errors
from triton.runtime.cache import get_cache_manager

from . import _arrays, _native
from ._errors import Error
from ._majority import Vote
from ._tuning import Entrant, Tuning
from ._turns import Runner, RunnerFailed, race

# What Triton's own autotuner passes over.
_UNFIT = (errors.OutOfResources, getattr(errors, "PTXASError", errors.OutOfResources), CompileTimeAssertionFailure)


@dataclasses.dataclass
class Racing:
    timing: dict[str, Any]
    metric: str
    check: bool
    verbose: bool
    do_bench: Callable[..., Any] | None

    def condition(self) -> str:
        if self.do_bench:
            return "by your do_bench"
        mode, cache = self.timing["mode"], self.timing["cache"]
        is_warm = cache == "warm" or self.metric == "loop" or (cache == "auto" and mode == "sustained")
        by = "" if self.metric == "auto" else f", by the {self.metric}" + " time" * (self.metric == "busy")
        return f"in {'warm' if is_warm else 'cold'} {'bursts' if mode == 'burst' else 'sustained runs'}{by}"


class _Timing(list):  # type: ignore[type-arg]
    """Triton takes the least of these, so the winner's comes before those of its ties."""

    def __init__(self, times_ms: list[float], is_winner: bool) -> None:
        super().__init__(times_ms)
        self.is_winner = is_winner

    def __lt__(self, other: list[float]) -> bool:
        return (not self.is_winner, [*self]) < (not getattr(other, "is_winner", False), [*other])


def _name_of(config: Any) -> str:
    return ", ".join(
        f"{name}={value}" for name, value in config.all_kwargs().items() if (name, value) != ("num_ctas", 1)
    )


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)


def _is_interpreted() -> bool:
    return os.environ.get("TRITON_INTERPRET") == "1"


def _arrays_among(arguments: dict[str, Any]) -> dict[str, Any]:
    """Descriptors and reinterpreted tensors hold theirs as `base`."""
    found = {}
    for name, argument in arguments.items():
        for path, value in _arrays.leaves(argument):
            array = value if _arrays.is_array(value) else getattr(value, "base", None)
            if _arrays.is_array(array):
                found[name + path] = array
    return found


class _Attempt:
    """One configuration on one call's arguments. The autotuner's hooks run outside its time, and its own inside."""

    def __init__(self, tuner: Tuner, config: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if conflicts := kwargs.keys() & config.kwargs.keys():
            raise ValueError(f"{', '.join(sorted(conflicts))} is tuned, and so cannot be passed to the kernel too")
        self.tuner, self.config, self._args = tuner, config, args
        self._kwargs = {**kwargs, **config.all_kwargs()}
        self.named = {**tuner.nargs, **self._kwargs}
        self.entrant = Entrant(_name_of(config))

    def compile(self) -> None:
        if self.config.pre_hook:
            # It may set a descriptor's block shape, which the code depends on.
            self.config.pre_hook(self.named)
        self.tuner.fn.run(*self._args, **{**self._kwargs, "warmup": True})

    def launch(self) -> Any:
        if self.config.pre_hook:
            self.config.pre_hook(self.named)
        return self.tuner.fn.run(*self._args, **self._kwargs)

    def run_hooked(self, after_launch: Callable[[], object] = lambda: None) -> None:
        self.tuner.pre_hook(self.named)
        try:
            kernel = self.launch()
            after_launch()
        except Exception as error:
            self.tuner.post_hook(self.named, exception=error)
            raise
        self.tuner.post_hook(self.named, exception=None)
        self.entrant.registers = getattr(kernel, "n_regs", None)
        self.entrant.spilled_words = getattr(kernel, "n_spills", None)
        self.entrant.shared_bytes = getattr(getattr(kernel, "metadata", None), "shared", None)


class Tuner(Autotuner):  # type: ignore[misc]
    def __init__(self, racing: Racing, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in [name for name in self.keys if name not in self.arg_names]:
            _warn(f"the key {name!r} is no argument of {self.base_fn.__name__}, so it will never cause a new tuning")
        self._racing = racing
        self._entered: list[Any] = []
        self._timings: dict[Any, _Timing] | None = None
        self._tuning: Tuning | None = None
        self._is_worth_keeping = True

    def explain(self) -> str:
        """Why the winner of the latest tuning won."""
        return str(self._tuning or f"{self.base_fn.__name__} has not been tuned yet.")

    def prune_configs(self, kwargs: dict[str, Any]) -> list[Any]:
        self._entered, self._timings = list(super().prune_configs(kwargs)), None
        return self._entered

    def _bench(self, *args: Any, config: Any, **kwargs: Any) -> _Timing:
        if self._timings is None:
            self._accept(self._tune([_Attempt(self, one, args, kwargs) for one in self._entered], kwargs))
        assert self._timings is not None
        return self._timings[config]

    def _accept(self, tuning: Tuning) -> None:
        self._tuning = tuning
        winner = self._entered[tuning.winner]
        self._timings = {
            one: _Timing(entrant.times_ms, one == winner) for one, entrant in zip(self._entered, tuning.entrants)
        }
        if self._racing.verbose or os.environ.get("TRITON_PRINT_AUTOTUNING") == "1":
            print(tuning, flush=True)

    def _tune(self, attempts: list[_Attempt], kwargs: dict[str, Any]) -> Tuning:
        arguments = {**self.nargs, **kwargs}
        key = ", ".join(f"{name}={arguments[name]}" for name in self.keys if name in arguments)
        tuning = Tuning(f"{self.base_fn.__name__}({key})", self._racing.condition(), [one.entrant for one in attempts])
        try:
            winner = self._choose(attempts, _arrays_among(arguments) if self._racing.check else {}, tuning)
        except torch.cuda.OutOfMemoryError:
            winner = None
        # Outside the handler, whose traceback holds the copies.
        if winner is None:
            _warn(f"{tuning.title} is tuned unchecked, for lack of memory to copy its arguments")
            winner = self._choose(attempts, {}, tuning)
        tuning.winner = attempts.index(winner)
        return tuning

    @staticmethod
    def _compile(attempts: list[_Attempt]) -> None:
        """A failure shows again at the launch. Triton's before 3.5 compile only then."""
        asynchronous = getattr(triton.runtime, "_async_compile", None)
        if asynchronous is None or asynchronous.active_mode.get() is not None or _is_interpreted():
            return
        with contextlib.suppress(Exception), ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            try:
                with asynchronous.AsyncCompileMode(threads):
                    for attempt in attempts:
                        attempt.compile()
            finally:
                asynchronous.active_mode.set(None)

    def _choose(self, attempts: list[_Attempt], arrays: dict[str, Any], tuning: Tuning) -> _Attempt:
        with Vote(arrays) as vote:
            # A configuration's hook runs here too, and may write to the arguments.
            self._compile(attempts)
            vote.restore()
            for attempt in attempts:
                try:
                    vote.cast(attempt, attempt.run_hooked)
                except _UNFIT as error:
                    attempt.entrant.why_left_out = (str(error).strip() or type(error).__name__).splitlines()[-1]
                    if all(one.entrant.why_left_out for one in attempts):
                        raise
            dissenters, disputed = vote.result()
            for attempt in attempts:
                if reason := dissenters.get(attempt):
                    attempt.entrant.why_left_out = reason
                    _warn(f"{tuning.title} is tuned without {attempt.entrant.config}: {reason}")
            if disputed:
                tuning.doubts.append(f"no majority of its configurations agrees on {', '.join(disputed)}")
            fit = [attempt for attempt in attempts if not attempt.entrant.why_left_out]
            if not fit:
                raise Error(f"every configuration of {tuning.title} differs from the majority in some argument")
            winner = self._time_each(fit) if self._racing.do_bench else self._race(fit, tuning)
        for doubt in tuning.doubts:
            _warn(f"the choice for {tuning.title} may be wrong or poor, since {doubt}")
        return winner

    def _time_each(self, attempts: list[_Attempt]) -> _Attempt:
        for attempt in attempts:
            times_ms = self.do_bench(attempt.run_hooked, quantiles=(0.5, 0.2, 0.8))
            attempt.entrant.times_ms = list(times_ms) if isinstance(times_ms, (list, tuple)) else [times_ms] * 3
        ordered = sorted(attempts, key=lambda attempt: attempt.entrant.times_ms)
        for place, attempt in enumerate(ordered, 1):
            attempt.entrant.place = place
        return ordered[0]

    def _race(self, attempts: list[_Attempt], tuning: Tuning) -> _Attempt:
        unfinished: list[_Attempt] = []

        def between_launches(attempt: _Attempt | None, error: BaseException | None = None) -> None:
            if unfinished:
                self.post_hook(unfinished.pop().named, exception=error)
            if attempt:
                self.pre_hook(attempt.named)
                unfinished.append(attempt)

        has_hooks = (
            self.reset_to_zero or self.restore_value or self.user_defined_pre_hook or self.user_defined_post_hook
        )
        device = "cpu" if _is_interpreted() else "gpu"
        runners = [
            Runner(
                one.launch,
                _native.options(device=device, **self._racing.timing),
                functools.partial(between_launches, one) if has_hooks else None,
            )
            for one in attempts
        ]
        try:
            winner, standings, doubt = race(runners, self._racing.metric)
        except RunnerFailed as failure:
            between_launches(None, failure.__cause__)
            raise failure.__cause__ or failure from None
        finally:
            between_launches(None)
        for attempt, standing in zip(attempts, standings):
            ordered = sorted(standing.samples_ns)
            low, high = (ordered[math.floor(share * (len(ordered) - 1) + 0.5)] for share in (0.2, 0.8))
            median = standing.median_ns
            attempt.entrant.times_ms = [median / 1e6, min(low, median) / 1e6, max(high, median) / 1e6]
            attempt.entrant.place, attempt.entrant.samples = standing.place, len(ordered)
        if doubt:
            tuning.doubts.append(doubt)
        self._is_worth_keeping = doubt is None
        return attempts[winner]

    def _cache_key(self, tuning_key: tuple[Any, ...], configs: list[Any]) -> str:
        """By kernel, key, card and versions; Triton's own would serve every card of an architecture."""
        function = self.fn
        while not isinstance(function, JITFunction):
            function = function.fn
        versions = [triton.__version__, torch.version.cuda, _native.library().warpgauge_version()]
        settings = triton._C.libtriton.get_cache_invalidating_env_vars()
        how = [self._racing.condition(), self._racing.check, sorted(settings.items())]
        facts = [function.cache_key, tuning_key, torch.cuda.get_device_name(), versions, how, list(map(str, configs))]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def check_disk_cache(self, tuning_key: tuple[Any, ...], configs: list[Any], bench_fn: Callable[[], None]) -> bool:
        store = get_cache_manager(self._cache_key(tuning_key, configs))
        name = f"{self.base_fn.__name__[:150]}.warpgauge.json"
        # A damaged file costs a new tuning.
        with contextlib.suppress(OSError, ValueError, TypeError, LookupError), open(store.get_file(name) or "") as file:
            kept = json.load(file)
            tuning = Tuning(**{**kept, "entrants": [Entrant(**entrant) for entrant in kept["entrants"]]})
            if [entrant.config for entrant in tuning.entrants] == list(map(_name_of, configs)):
                self._accept(tuning)
                self.cache[tuning_key], self.configs_timings = configs[tuning.winner], self._timings
                return True
        bench_fn()
        if self._tuning and self._is_worth_keeping:
            store.put(json.dumps(dataclasses.asdict(self._tuning)), name, binary=False)
        return False
