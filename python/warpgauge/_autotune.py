"""`autotune`, which imports Triton only when it is used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from . import _native


def autotune(
    configs: list[Any],
    key: list[str],
    prune_configs_by: dict[str, Any] | None = None,
    reset_to_zero: list[str] | None = None,
    restore_value: list[str] | None = None,
    pre_hook: Callable[..., object] | None = None,
    post_hook: Callable[..., object] | None = None,
    warmup: float | None = None,
    rep: float | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., Any] | None = None,
    cache_results: bool = False,
    *,
    mode: Literal["burst", "sustained"] = "burst",
    cache: Literal["cold", "warm", "auto"] = "auto",
    metric: Literal["auto", "busy", "span", "loop"] = "auto",
    max_time: float | None = None,
    check: bool = True,
    verbose: bool = False,
) -> Callable[[Any], Any]:
    """Takes the place of `triton.autotune`, with its arguments and attributes. It compiles in parallel, and races.

    Of the configurations that tie with the fastest, the first in `configs` wins. The kernel's `explain()` says why the
    latest winner won. A `do_bench` takes the place of the race; `warmup` and `rep` have no effect.

    Args:
        mode, cache: as for `measure`. `use_cuda_graph` makes the cache warm, as in Triton.
        metric: the time to judge by. "auto" is the span in a burst, and the busy time when sustained.
        max_time: stop a race after this many seconds.
        check: leave out a configuration that changes the arguments differently from the majority. That keeps copies of
            the arguments, and restores them afterwards.
        verbose: print `explain()` after each tuning, as TRITON_PRINT_AUTOTUNING=1 does.
    """
    from ._tuner import Racing, Tuner

    timing = {"mode": mode, "cache": "warm" if use_cuda_graph and cache == "auto" else cache, "max_time": max_time}
    _native.options(mode=mode, cache=cache, max_time=max_time)
    _native.choice("metric", metric, _native.METRICS)
    optional = {
        "do_bench": do_bench,
        "cache_results": cache_results,
        "warmup": warmup,
        "rep": rep,
        "use_cuda_graph": use_cuda_graph,
    }

    def decorate(fn: Any) -> Any:
        return Tuner(
            Racing(timing, metric, check, verbose, do_bench),
            fn,
            fn.arg_names,
            configs,
            key,
            reset_to_zero,
            restore_value,
            pre_hook=pre_hook,
            post_hook=post_hook,
            prune_configs_by=prune_configs_by,
            # An older Triton lacks some of them.
            **{name: value for name, value in optional.items() if value},
        )

    return decorate
