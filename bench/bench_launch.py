"""From launch to result for a small module: `warpgauge run` beside a JAX script that does the same.

Both take the same fixed number of samples, on the GPU if there is one. The first row is warpgauge's default, which
samples until it knows the median.
"""

import sys

from harness import BINARY, ROOT, print_table, run_interleaved

MODULE = ROOT / "examples/dot_bf16x3.hlo"
SAMPLES = 100

JAX_SCRIPT = f"""
import statistics, time, jax, numpy
algorithm = jax.lax.DotAlgorithmPreset.BF16_BF16_F32_X3
generator = numpy.random.default_rng(0)
inputs = [jax.device_put(generator.random(shape, "float32")) for shape in [(256, 512), (512, 256)]]
dot = jax.jit(lambda a, b: jax.lax.dot(a, b, precision=algorithm)).lower(*inputs).compile()
dot(*inputs).block_until_ready()
times = []
for _ in range({SAMPLES}):
    start = time.perf_counter()
    dot(*inputs).block_until_ready()
    times.append(time.perf_counter() - start)
print(statistics.median(times), dot.cost_analysis()["flops"])
"""

if __name__ == "__main__":
    fixed = ["--iterations", SAMPLES, "--warmup-iterations", 1]
    usages = run_interleaved(
        {
            "warpgauge run": [BINARY, "run", MODULE],
            f"warpgauge run, {SAMPLES} samples": [BINARY, "run", MODULE, *fixed],
            f"JAX script, {SAMPLES} samples": [sys.executable, "-c", JAX_SCRIPT],
        },
        rounds=5,
    )
    print_table(["Launch to result", "Seconds"], [[name, f"{usage.wall_s:.2f}"] for name, usage in usages.items()])
