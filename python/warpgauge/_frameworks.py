"""What is asked of PyTorch, CuPy and JAX, if the program has imported them."""

from __future__ import annotations

import contextlib
import random
import sys
from typing import Any

from . import _arrays


def current_stream() -> int:
    """The first current stream that is not the default one. If the guess is wrong, the library notices."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized() and (stream := torch.cuda.current_stream().cuda_stream):
        return int(stream)
    cupy = sys.modules.get("cupy")
    if cupy is None:
        return 0
    try:
        return int(cupy.cuda.get_current_stream().ptr)
    except cupy.cuda.runtime.CUDARuntimeError:
        return 0


def stream_address(stream: Any) -> int:
    if isinstance(stream, int):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        return int((protocol() if callable(protocol) else protocol)[1])
    for attribute in ["cuda_stream", "ptr"]:
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    raise TypeError(f"stream must be a CUDA stream or its address, not {type(stream).__name__}")


def jax_arrays(value: object) -> list[Any]:
    """Those in a pytree, and in the plain objects among its leaves."""
    jax = sys.modules.get("jax")
    if jax is None:
        return []
    try:
        leaves = jax.tree_util.tree_leaves(value)
    except ValueError:
        # JAX cannot sort a dictionary's keys of several types.
        leaves = [value]
    arrays = []
    for leaf in leaves:
        if hasattr(leaf, "block_until_ready"):
            arrays.append(leaf)
        else:
            arrays += [held for _, held in _arrays.leaves(leaf, opens_objects=True) if _arrays.is_immutable(held)]
    return arrays


def wait_for_jax(value: object) -> None:
    for array in jax_arrays(value):
        array.block_until_ready()


def is_gpu_usable() -> bool:
    """False once a kernel has faulted, after which every call in this process fails."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    try:
        if torch is not None and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        elif cupy is not None and cupy.get_default_memory_pool().total_bytes() > 0:
            cupy.cuda.runtime.deviceSynchronize()
    except RuntimeError:
        return False
    return True


def allowing_f64() -> contextlib.AbstractContextManager[Any]:
    jax = sys.modules.get("jax")
    if jax is None:
        return contextlib.nullcontext()
    owner = jax if hasattr(jax, "enable_x64") else jax.experimental
    context: contextlib.AbstractContextManager[Any] = owner.enable_x64(True)
    return context


def versions() -> dict[str, str]:
    modules = {name: sys.modules.get(name) for name in ["numpy", "torch", "triton", "cupy", "jax"]}
    return {
        name: str(module.__version__) for name, module in modules.items() if hasattr(module, "__version__") and module
    }


def seed(number: int) -> None:
    """Of the generators that are global."""
    random.seed(number)
    numpy, torch, cupy = map(sys.modules.get, ["numpy", "torch", "cupy"])
    if numpy is not None:
        numpy.random.seed(number % 2**32)
    if torch is not None:
        torch.manual_seed(number)
    if cupy is not None:
        with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
            cupy.random.seed(number)
