"""What the checks do to an array, whichever framework it is of."""

from __future__ import annotations

import dataclasses
import math
import sys
import types
from collections.abc import Callable, Iterator
from copy import copy as shallow_copy
from typing import Any

# Objects within objects.
_DEEPEST = 3
_EPSILONS = {"float64": 2**-52, "float32": 2**-23, "float16": 2**-10, "bfloat16": 2**-7}
_EPSILONS |= {"complex128": 2**-52, "complex64": 2**-23, "complex32": 2**-10, "float128": 2**-52}


def type_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def epsilon(array: Any) -> float:
    """The distance from 1 to the next value of its type; 0 for a type that does not round."""
    name = type_name(array)
    if name.startswith("float8"):
        return float(2 ** -int(name.partition("m")[2][0]))
    return _EPSILONS.get(name, 0)


def size_of(array: Any) -> int:
    return int(math.prod(array.shape))


class Arrays:
    """NumPy's and CuPy's. The other frameworks differ from them as their classes say."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def copy(self, array: Any) -> Any:
        return array.copy(order="K")

    def twin(self, array: Any, blocks: dict[int, Any]) -> Any:
        """A copy with its strides. Those of one block of memory share that block's copy, which `blocks` keeps."""
        owner = array
        while isinstance(owner.base, self.module.ndarray):
            owner = owner.base
        if not (owner.flags.c_contiguous or owner.flags.f_contiguous) or array.dtype.hasobject or array.size == 0:
            return self.copy(array)
        if id(owner) not in blocks:
            blocks[id(owner)] = self.copy(owner)
        block = blocks[id(owner)]
        if self.module.__name__ == "cupy":
            start = block.data + (array.data.ptr - owner.data.ptr)
            return self.module.ndarray(array.shape, array.dtype, start, array.strides)
        offset = array.ctypes.data - owner.ctypes.data
        return self.module.ndarray(array.shape, array.dtype, block.ravel("K").view("u1"), offset, array.strides)

    def has_layout_of(self, array: Any, other: Any) -> bool:
        return bool(array.strides == other.strides)

    def rolled(self, array: Any) -> Any:
        return self.module.roll(array, 1, 0)

    def is_writable(self, array: Any) -> bool:
        repeats = any(stride == 0 and size > 1 for stride, size in zip(array.strides, array.shape))
        return isinstance(array, self.module.ndarray) and not repeats and getattr(array.flags, "writeable", True)

    def assign(self, array: Any, values: Any) -> None:
        array[...] = values

    def fill(self, array: Any, value: float) -> None:
        array[...] = value

    def cast(self, array: Any, name: str) -> Any:
        return array.astype(name)

    def scaled(self, array: Any, factor: float) -> Any:
        return (array * factor).astype(array.dtype)

    def to_compute(self, array: Any) -> Any:
        """In a form that `module` takes."""
        return self.module.asarray(array)

    def to_host(self, array: Any) -> Any:
        return array.get() if hasattr(array, "get") else self.to_compute(array)

    def same_bits(self, one: Any, other: Any) -> bool:
        one, other = (self.to_compute(array) for array in (one, other))
        if one.dtype.itemsize not in (1, 2, 4, 8) or one.dtype.kind in "OSU":
            return bool(one.tobytes() == other.tobytes() or (one == other).all())
        bits = f"u{one.dtype.itemsize}"
        return bool((one.reshape(-1).view(bits) == other.reshape(-1).view(bits)).all())

    def delay_stream(self, array: Any) -> None:
        """Keeps the current stream busy for about a millisecond."""
        if self.module.__name__ == "cupy":
            source = 'extern "C" __global__ void f() { for (long long t = clock64(); clock64() - t < 2000000;) {} }'
            self.module.RawKernel(source, "f")((1,), (1,), ())

    def poison(self, array: Any) -> None:
        self.fill(array, math.nan if epsilon(array) else 101)


class _TorchArrays(Arrays):
    """Writes go through `data`, so that neither autograd nor a cache that goes by a tensor's version sees them."""

    def copy(self, array: Any) -> Any:
        return array.detach().clone().requires_grad_(array.requires_grad)

    def twin(self, array: Any, blocks: dict[int, Any]) -> Any:
        storage = array.untyped_storage()
        if storage.data_ptr() not in blocks:
            blocks[storage.data_ptr()] = storage.clone()
        view = array.new_empty(0).set_(blocks[storage.data_ptr()], array.storage_offset(), array.shape, array.stride())
        return view.requires_grad_(array.requires_grad)

    def has_layout_of(self, array: Any, other: Any) -> bool:
        return bool(array.stride() == other.stride())

    def is_writable(self, array: Any) -> bool:
        return not any(stride == 0 and size > 1 for stride, size in zip(array.stride(), array.shape))

    def assign(self, array: Any, values: Any) -> None:
        array.data.copy_(values.detach())

    def fill(self, array: Any, value: float) -> None:
        array.data.fill_(value)

    def cast(self, array: Any, name: str) -> Any:
        return array.detach().to(getattr(self.module, name)).requires_grad_(array.requires_grad)

    def scaled(self, array: Any, factor: float) -> Any:
        wide = array.detach().float() if array.element_size() == 1 else array.detach()
        return (wide * factor).to(array.dtype).requires_grad_(array.requires_grad)

    def to_compute(self, array: Any) -> Any:
        return array.detach()

    def to_host(self, array: Any) -> Any:
        array = array.detach().cpu()
        return (array.float() if epsilon(array) > _EPSILONS["float16"] else array).numpy()

    def same_bits(self, one: Any, other: Any) -> bool:
        torch = self.module
        bits = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}.get(one.element_size(), one.dtype)
        one, other = (array.detach().resolve_conj().resolve_neg().view(bits) for array in (one, other))
        return bool(torch.equal(one, other.to(one.device)))

    def delay_stream(self, array: Any) -> None:
        if array.is_cuda:
            self.module.cuda._sleep(2_000_000)


class _JaxArrays(Arrays):
    """They cannot be written to, and are compared on the host, where f64 needs no setting."""

    def copy(self, array: Any) -> Any:
        return array.copy()

    def rolled(self, array: Any) -> Any:
        return sys.modules["jax"].numpy.roll(array, 1, 0)

    def is_writable(self, array: Any) -> bool:
        return False

    def to_compute(self, array: Any) -> Any:
        is_key = type_name(array).startswith("key")
        return self.module.asarray(sys.modules["jax"].random.key_data(array) if is_key else array)


def arrays_of(value: object) -> Arrays | None:
    """None for anything but a dense array."""
    numpy, torch, cupy, jax = map(sys.modules.get, ["numpy", "torch", "cupy", "jax"])
    if torch is not None and isinstance(value, torch.Tensor):
        return _TorchArrays(torch) if value.layout == torch.strided and not value.is_nested else None
    if numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic)):
        return Arrays(numpy)
    if cupy is not None and isinstance(value, cupy.ndarray):
        return Arrays(cupy)
    return _JaxArrays(numpy) if jax is not None and isinstance(value, jax.Array) else None


def of(array: object) -> Arrays:
    arrays = arrays_of(array)
    assert arrays is not None
    return arrays


def is_array(value: object) -> bool:
    return arrays_of(value) is not None


def is_writable(value: object) -> bool:
    return is_array(value) and of(value).is_writable(value)


def is_immutable(value: object) -> bool:
    return isinstance(arrays_of(value), _JaxArrays)


def copy(value: Any) -> Any:
    return of(value).copy(value) if is_array(value) else value


def same_bits(one: Any, other: Any) -> bool:
    is_alike = type(of(one)) is type(of(other)) and of(one).module is of(other).module
    return is_alike and (one.shape, one.dtype) == (other.shape, other.dtype) and of(one).same_bits(one, other)


def leaves(tree: object, path: str = "", *, opens_objects: bool = False) -> Iterator[tuple[str, Any]]:
    """All that nested tuples, lists and dictionaries hold, each with its subscripts."""
    members: list[tuple[str, Any]]
    if isinstance(tree, dict):
        members = [(f"[{key!r}]", value) for key, value in tree.items()]
    elif isinstance(tree, (tuple, list)):
        members = [(f"[{index}]", value) for index, value in enumerate(tree)]
    elif opens_objects and not is_array(tree) and path.count(".") < _DEEPEST and (attributes := _attributes_of(tree)):
        members = [(f".{name}", value) for name, value in attributes.items()]
    else:
        yield path, tree
        return
    for step, value in members:
        yield from leaves(value, path + step, opens_objects=opens_objects)


def _attributes_of(value: Any) -> dict[str, Any]:
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module):
        return {**dict(value.named_parameters()), **dict(value.named_buffers())}
    if callable(value) or isinstance(value, types.ModuleType):
        return {}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(getattr(value, "__dict__", {}))


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same nest, with `function` applied to each leaf in their order."""
    if isinstance(tree, dict):
        same_kind = shallow_copy(tree)
        for key, value in tree.items():
            same_kind[key] = mapped(function, value)
        return same_kind
    if not isinstance(tree, (tuple, list)):
        return function(tree)
    items = [mapped(function, value) for value in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
