"""The GPT-2 step as JAX runs it, and its device time by JAX's own profiler."""

from __future__ import annotations

import gzip
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.extend.backend
import numpy
from jaxlib import xla_client

MODULE = Path(__file__).parent / "gpt2_train.mlir.gz"
VOCABULARY = 50257


def make_step(saved: Path) -> Callable[[], None]:
    """The executable is kept in `saved`, so that every process runs the same kernels."""
    text = gzip.decompress(MODULE.read_bytes()).decode()
    client = jax.extend.backend.get_backend()
    devices = xla_client.DeviceList((client.devices()[0],))
    options = xla_client.CompileOptions()
    if saved.exists():
        executable = client.deserialize_executable(saved.read_bytes(), devices, options)
    else:
        executable = client.compile_and_load(text, devices, options)
        saved.write_bytes(client.serialize_executable(executable))

    generator = numpy.random.default_rng(0)
    values = generator.random(VOCABULARY * 768, dtype=numpy.float32) * numpy.float32(0.02)
    signature = text.split("@main(")[1].split(") -> ")[0]
    arguments: list[Any] = []
    for sizes, element in re.findall(r"tensor<((?:\d+x)*)(\w+)>", signature):
        shape = [int(size) for size in sizes.split("x")[:-1]]
        floats = values[: numpy.prod(shape, dtype=int)].reshape(shape)
        arguments.append(jax.device_put(floats if element == "f32" else generator.integers(0, VOCABULARY, shape, "i4")))

    def step() -> None:
        executable.execute(arguments)[0].block_until_ready()

    return step


def profiled_busy_ns(step: Callable[[], object], steps: int = 5) -> float:
    """The union of everything on the GPU's streams, per step."""
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            for _ in range(steps):
                step()
        profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    lines = [line for plane in profile.planes if plane.name.startswith("/device:GPU") for line in plane.lines]
    events = [event for line in lines if line.name.startswith("Stream #") for event in line.events]
    busy = covered = 0.0
    for start, end in sorted((event.start_ns, event.start_ns + event.duration_ns) for event in events):
        busy += max(0.0, end - max(start, covered))
        covered = max(covered, end)
    return busy / steps
