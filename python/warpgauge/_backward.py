"""The backward pass of a PyTorch or JAX function, for the same made-up gradient of its outputs each time."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import _arrays
from ._arguments import Arguments
from ._judging import SHARED


def _is_float(value: object) -> bool:
    return _arrays.is_array(value) and _arrays.epsilon(value) > 0


def _is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def requiring_gradients(arguments: Arguments) -> Arguments:
    """Of every tensor of floats, unless the user has chosen some. Views get the flag, and not the user's own."""
    values = arguments.values()
    if not any(_is_tensor(value) or _arrays.is_immutable(value) for value in values):
        raise ValueError("backward needs PyTorch's or JAX's arrays among the arguments")
    tensors = [value for value in values if _is_float(value) and _is_tensor(value)]
    if any(tensor.requires_grad for tensor in tensors):
        return arguments
    views = {id(tensor): tensor.detach().requires_grad_() for tensor in tensors}
    return arguments.holding([views.get(id(value), value) for value in values])


def _parameters_behind(outputs: list[Any], inputs: list[Any]) -> list[Any]:
    """All else that gets a gradient, such as a module's weights."""
    stops = {one.grad_fn for one in inputs}
    nodes, seen, found = [output.grad_fn for output in outputs], set(), []
    while nodes:
        node = nodes.pop()
        if node is None or node in seen or node in stops:
            continue
        seen.add(node)
        nodes += [earlier for earlier, _ in node.next_functions]
        if hasattr(node, "variable") and not any(node.variable is one for one in inputs):
            found.append(node.variable)
    return found


# The gradients that come in are bf16 values, so that they are the same in a wider type.
def _torch_passes(variant: Callable[..., Any], arguments: Arguments) -> tuple[Any, Callable[..., Any]]:
    torch = sys.modules["torch"]
    with torch.enable_grad():
        result = arguments.call(variant)
    outputs = [value for _, value in _arrays.leaves(result) if _is_tensor(value) and value.requires_grad]
    if not outputs:
        raise ValueError("it has no backward pass, since none of its outputs requires a gradient")
    inputs = [value for value in arguments.values() if _is_tensor(value) and value.requires_grad]
    incoming = [
        torch.randn(one.shape, device=one.device, generator=torch.Generator(one.device).manual_seed(seed))
        .bfloat16()
        .to(one.dtype)
        for seed, one in enumerate(outputs)
    ]
    parameters = _parameters_behind(outputs, inputs)

    def backward(for_checks: bool = False) -> Any:
        gradients = torch.autograd.grad(outputs, inputs + parameters, incoming, retain_graph=True, allow_unused=True)
        if not for_checks:
            return gradients
        named: dict[Any, Any] = dict(enumerate(gradients[: len(inputs)]))
        for parameter, gradient in zip(parameters, gradients[len(inputs) :]):
            # Left out, it would read as the gradient of a weight that this variant does not share.
            named[f"{SHARED}{id(parameter):x}"] = torch.zeros_like(parameter) if gradient is None else gradient
        return {**named, "values_in_parameters": sum(parameter.numel() for parameter in parameters)}

    return result, backward


def _jax_passes(variant: Callable[..., Any], arguments: Arguments) -> tuple[Any, Callable[..., Any]]:
    jax = sys.modules["jax"]
    values = arguments.values()

    def of_floats(*floats: Any) -> Any:
        remaining = iter(floats)
        return arguments.holding([next(remaining) if _is_float(value) else value for value in values]).call(variant)

    def gradient_of(output: Any) -> Any:
        if not _is_float(output):
            return sys.modules["numpy"].zeros(output.shape, jax.dtypes.float0)
        return jax.random.normal(jax.random.PRNGKey(0), output.shape, "bfloat16").astype(output.dtype)

    result, pull_back = jax.vjp(of_floats, *filter(_is_float, values))
    incoming = jax.tree_util.tree_map(gradient_of, result)
    compiled = jax.jit(lambda function, gradients: function(gradients))
    return result, lambda for_checks=False: compiled(pull_back, incoming)


def _passes(variant: Callable[..., Any], arguments: Arguments) -> tuple[Any, Callable[..., Any]]:
    return (_torch_passes if any(map(_is_tensor, arguments.values())) else _jax_passes)(variant, arguments)


def backward_pass(variant: Callable[..., Any], arguments: Arguments) -> Callable[[], Any]:
    """Runs the forward pass now, and gives the backward one."""
    return _passes(variant, arguments)[1]


def with_gradients(variant: Callable[..., Any]) -> Callable[..., Any]:
    """For the checks: a function that returns the outputs and the gradients."""

    def both(*positional: Any, **keywords: Any) -> dict[str, Any]:
        result, backward = _passes(variant, Arguments(keywords or positional))
        return {"forward": result, "gradient": backward(for_checks=True)}

    return both
