"""Three steps of GPT-2's last layer, whose autotuning draws spill warnings. Usage: CACHE_FOLDER [PROFILE_FOLDER]"""

import contextlib
import sys

import jax
import jax.numpy as jnp
import numpy as np

# A second run then executes the very kernels that the first one's autotuner chose.
jax.config.update("jax_compilation_cache_dir", sys.argv[1])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def loss(weights, x):
    scale, bias, embedding = weights
    # XLA fuses the scale and bias into the products, and those fusions have candidates that spill.
    return jnp.mean(jnp.tanh((x * scale + bias) @ embedding.T))


def array(*shape):
    return jax.device_put(np.random.default_rng(0).normal(0, 0.02, shape).astype(np.float32))


arguments = (array(768), array(768), array(50257, 768)), array(1024, 768)
step = jax.jit(jax.grad(loss)).lower(*arguments).compile()
with jax.profiler.trace(sys.argv[2]) if len(sys.argv) > 2 else contextlib.nullcontext():
    for _ in range(3):
        jax.block_until_ready(step(*arguments))
