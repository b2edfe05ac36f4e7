"""Three steps of a GPT-2-sized layer, whose autotuning draws spill warnings. Usage: CACHE_FOLDER [PROFILE_FOLDER]"""

import contextlib
import sys

import jax
import jax.numpy as jnp
import numpy as np

# A second run then executes the very kernels that the first one's autotuner chose.
jax.config.update("jax_compilation_cache_dir", sys.argv[1])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def loss(weights, x):
    up, down, across = weights
    x = x + jnp.tanh(x @ across)
    return jnp.mean((x + jax.nn.gelu(x @ up) @ down) ** 2)


def array(*shape):
    return jax.device_put(np.random.default_rng(0).normal(0, 0.02, shape).astype(np.float32))


arguments = (array(768, 3072), array(3072, 768), array(768, 768)), array(8, 128, 768)
lowered = jax.jit(jax.grad(loss)).lower(*arguments)
with open("layer.mlir", "w") as module:
    module.write(lowered.as_text())
step = lowered.compile()
with jax.profiler.trace(sys.argv[2]) if len(sys.argv) > 2 else contextlib.nullcontext():
    for _ in range(3):
        jax.block_until_ready(step(*arguments))
