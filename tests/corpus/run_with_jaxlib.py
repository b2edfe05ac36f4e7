"""MODULE [FOLDER]: runs HLO text on jaxlib's CPU client: on zeros, or on FOLDER's inputs to check its outputs."""

import resource
import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend import backend
from jaxlib import _hlo, _jax, xla_client

NOT_RUNNABLE = 3
MOST_ARGUMENT_BYTES = 6 << 30


def run(path, folder):
    module = _hlo.hlo_module_from_text(path.read_text())
    computation = xla_client.XlaComputation(module.as_serialized_hlo_module_proto())
    shapes = computation.program_shape().parameter_shapes()
    options = xla_client.CompileOptions()
    if len(shapes) == 1 and shapes[0].is_tuple():
        options.parameter_is_tupled_arguments = True
        shapes = shapes[0].tuple_shapes()
    if (
        sum(np.prod(shape.dimensions(), dtype=float) * shape.numpy_dtype().itemsize for shape in shapes)
        > MOST_ARGUMENT_BYTES
    ):
        raise MemoryError("the arguments are too large")
    client = backend.get_backend("cpu")
    # jaxlib compiles only StableHLO.
    code = _jax.mlir.hlo_to_stablehlo(computation.as_serialized_hlo_module_proto())
    executable = client.compile_and_load(code, client.local_devices()[:1], options)
    inputs = [
        np.load(folder / f"input_{i}.npy") if folder else np.zeros(shape.dimensions(), shape.numpy_dtype())
        for i, shape in enumerate(shapes)
    ]

    def execute():
        arguments = [
            jax.device_put(array.astype(shape.numpy_dtype(), copy=False)) for array, shape in zip(inputs, shapes)
        ]
        return [np.asarray(output) for output in executable.execute(arguments)]

    outputs = execute()
    if "GetRngSeed" not in module.to_string():
        return outputs
    # The seed is new in every execution, and what depends on it has no right value.
    return [first if first.tobytes() == again.tobytes() else None for first, again in zip(outputs, execute())]


def main():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    jax.config.update("jax_enable_x64", True)
    folder = Path(sys.argv[2]) if len(sys.argv) > 2 else None
    try:
        outputs = run(Path(sys.argv[1]), folder)
    except Exception as error:
        print(error, file=sys.stderr)
        sys.exit(NOT_RUNNABLE)
    for i, expected in enumerate(outputs if folder else []):
        if expected is None:
            continue
        ours = np.load(folder / f"output_{i}.npy")
        # The two are a year of XLA apart, and add in different orders.
        share = 0 if ours.dtype.kind in "biu" else 3e-2 if expected.dtype.itemsize <= 2 else 1e-3
        if expected.dtype.name == "bfloat16":
            # Each side lies up to 2.7% from Gemma 3 run in f32, and they may err in opposite directions.
            share = 6e-2
        expected = expected.astype(ours.dtype)
        scale = np.abs(expected[np.isfinite(expected)].astype(complex)).max(initial=0)
        np.testing.assert_allclose(ours, expected, rtol=0, atol=share * scale, err_msg=f"output {i}")


if __name__ == "__main__":
    main()
