"""Five training steps of a small network in JAX. Usage: jax_steps.py [LOGDIR], to run them under JAX's profiler."""

import contextlib
import sys

import jax
import jax.numpy as jnp
import numpy as np


def loss(weights, x):
    for layer in weights:
        x = jax.nn.gelu(x @ layer.astype(jnp.bfloat16))
    return jnp.mean(jax.nn.logsumexp(x.astype(jnp.float32), axis=1))


@jax.jit
def train_step(weights, x):
    return [layer - 0.01 * gradient for layer, gradient in zip(weights, jax.grad(loss)(weights, x))]


random = np.random.default_rng(0)
weights = [jax.device_put(random.normal(0, 0.03, (1024, 1024)).astype(np.float32)) for _ in range(3)]
x = jax.device_put(random.normal(0, 1, (2048, 1024)).astype(jnp.bfloat16))
step = train_step.lower(weights, x).compile()
with jax.profiler.trace(sys.argv[1]) if len(sys.argv) > 1 else contextlib.nullcontext():
    for _ in range(5):
        weights = jax.block_until_ready(step(weights, x))
