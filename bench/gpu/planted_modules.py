"""Writes five JAX programs as HLO, as they are and with the edits of `planted_slowdowns.py`. It needs no GPU."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax, named_scope


def array(*shape: int, dtype: Any = jnp.bfloat16) -> Any:
    return jax.ShapeDtypeStruct(shape, dtype)


def normalize(x: Any, gain: Any) -> Any:
    wide = x.astype(jnp.float32)
    centred = wide - wide.mean(-1, keepdims=True)
    return (centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5)).astype(x.dtype) * gain


def encoder(edit: str, layers: Any, x: Any) -> Any:
    for layer in layers:
        with named_scope("attention"):
            heads = (normalize(x, layer["gain"]) @ layer["qkv"]).reshape(16, 512, 3, 12, 64)
            scores = jnp.einsum("bqhd,bkhd->bhqk", heads[:, :, 0], heads[:, :, 1]) / 8
        with named_scope("softmax"):
            powers = jnp.exp(scores - scores.max(-1, keepdims=True))
            if edit == "barrier":
                powers = lax.optimization_barrier(powers.astype(jnp.float32))
            weights = (powers / powers.sum(-1, keepdims=True)).astype(x.dtype)
        with named_scope("mix"):
            x += jnp.einsum("bhqk,bkhd->bqhd", weights, heads[:, :, 2]).reshape(x.shape) @ layer["out"]
        with named_scope("up"):
            hidden = jax.nn.gelu(normalize(x, layer["gain"]) @ layer["up"])
        with named_scope("down"):
            if edit == "precision":
                wide = jnp.dot(hidden.astype(jnp.float32) * 1.1, layer["down"].astype(jnp.float32), precision="highest")
                x += wide.astype(x.dtype)
            else:
                x += hidden @ layer["down"]
    with named_scope("pool"):
        return jnp.median(x, axis=1) if edit == "median" else x.mean(1)


def convnet(edit: str, kernels: Any, x: Any) -> Any:
    for number, kernel in enumerate(kernels):
        with named_scope(f"conv{number}"):
            if edit == "wide" and number == 2:
                x, kernel = x.astype(jnp.float32), kernel.astype(jnp.float32)
            x = lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        with named_scope("norm"):
            x = jax.nn.relu(x - x.mean((0, 1, 2))).astype(jnp.bfloat16)
    with named_scope("pool"):
        side = 7 if edit == "window" else 2
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, side, side, 1), (1, 2, 2, 1), "SAME")


def sampler(edit: str, logits: Any, noise: Any) -> Any:
    with named_scope("softmax"):
        chances = jax.nn.softmax(logits / 0.7)
    with named_scope("best"):
        best, tokens = lax.top_k(chances, 8)
    with named_scope("order"):
        order = jnp.sort(noise.reshape(-1))
    with named_scope("mass"):
        mass = jnp.cumsum(chances, -1) if edit == "cumsum" else chances
    return best, tokens, order, (mass < 0.9).sum(-1)


def recommender(edit: str, weights: Any, moments: Any, items: Any, labels: Any) -> Any:
    def loss(weights: Any) -> Any:
        table, dense = weights
        with named_scope("lookup"):
            rows = jax.nn.one_hot(items, len(table)) @ table if edit == "one_hot" else table[items]
        with named_scope("score"):
            return ((jnp.tanh(rows.mean(1) @ dense).sum(-1) - labels) ** 2).mean()

    gradients = jax.grad(loss)(weights)
    with named_scope("update"):
        moments = jax.tree.map(lambda m, g: 0.99 * m + 0.01 * g * g, moments, gradients)
        return jax.tree.map(
            lambda w, m, g: w - 0.01 * g * lax.rsqrt(abs(m) + 1e-8), weights, moments, gradients
        ), moments


def mixer(edit: str, weights: Any, x: Any, labels: Any) -> Any:
    with named_scope("shift"):
        earlier = jnp.roll(x, 1, axis=1)
        if edit == "relayout":
            earlier = lax.optimization_barrier(earlier.astype(jnp.float32).T).T.astype(x.dtype)
        x = (x + earlier) / 2
    with named_scope("decay"):
        if edit == "scan":
            x = lax.scan(lambda state, now: (0.9 * state + now,) * 2, x[:, 0], x.swapaxes(0, 1))[1].swapaxes(0, 1)
        else:
            x = x * jnp.linspace(0.9, 1, x.shape[1], dtype=x.dtype)[:, None]
    gate, value = x @ weights["gate"], x @ weights["value"]
    with named_scope("activate"):
        opened = jax.scipy.special.digamma(abs(gate.astype(jnp.float32)) + 1) if edit == "digamma" else gate
        hidden = jax.nn.silu(opened).astype(x.dtype) * value
    with named_scope("head"):
        head = jnp.pad(weights["head"], ((0, 0), (0, 4096))) if edit == "vocabulary" else weights["head"]
        logits = (hidden @ head).astype(jnp.float32)
    with named_scope("loss"):
        return (jax.nn.logsumexp(logits, -1) - jnp.take_along_axis(logits, labels, -1)[..., 0]).mean()


LAYER = {"qkv": array(768, 2304), "out": array(768, 768), "up": array(768, 3072), "down": array(3072, 768)}
TABLES = (array(32768, 128, dtype=jnp.float32), array(128, 256, dtype=jnp.float32))
MIXER = {"gate": array(1024, 2048), "value": array(1024, 2048), "head": array(2048, 4096)}
PROGRAMS: list[tuple[Callable[..., Any], list[str], list[Any]]] = [
    (encoder, ["barrier", "precision", "median"], [[{**LAYER, "gain": array(768)}] * 3, array(16, 512, 768)]),
    (convnet, ["wide", "window"], [[array(3, 3, 128, 128)] * 4, array(32, 56, 56, 128)]),
    (sampler, ["cumsum"], [array(256, 32768, dtype=jnp.float32), array(1024, 1024, dtype=jnp.float32)]),
    (recommender, ["one_hot"], [TABLES, TABLES, array(1024, 8, dtype=jnp.int32), array(1024, dtype=jnp.float32)]),
    (
        mixer,
        ["relayout", "scan", "digamma", "vocabulary"],
        [MIXER, array(32, 256, 1024), array(32, 256, 1, dtype=jnp.int32)],
    ),
]

if __name__ == "__main__":
    for program, edits, arguments in PROGRAMS:
        for edit in ["", *edits]:
            lowered = jax.jit(partial(program, edit)).trace(*arguments).lower(lowering_platforms=("cuda",))
            name = f"{program.__name__}-{edit}".rstrip("-")
            Path(sys.argv[1], f"{name}.hlo").write_text(lowered.as_text("hlo", debug_info=True))
