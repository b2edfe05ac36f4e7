"""An exported function gives under `run` what it gives in JAX."""

import functools

import jax
import jax.numpy as jnp
import numpy
import pytest
from warpgauge.jax import export


def arrays_of(warpgauge, file, role):
    warpgauge("run", file, "--device=cpu", "--iterations=1", "--warmup-iterations=0", "--save-arrays", "--out=out")
    files = (warpgauge.folder / "out").rglob(f"*{role}*.npy")
    return [numpy.load(path) for path in sorted(files, key=lambda path: (len(path.name), path.name))]


def test_values_static_and_unused_arguments_and_constants_survive(warpgauge, tmp_path):
    table = numpy.random.default_rng(0).normal(size=(40, 8)).astype("float32")

    @functools.partial(jax.jit, static_argnums=1, static_argnames="scale")
    def look_up(tree, power, unused, steps, key, *, scale, shift):
        rows = jnp.asarray(table)[tree["rows"]] ** power * scale + tree["bias"].astype("float32") + shift
        rows = jax.lax.fori_loop(0, steps, lambda _, x: x * 0.5, jnp.where(tree["mask"], rows, 0))
        return rows + jax.random.uniform(key, rows.shape), tree["wide"] + 1

    tree = {
        "rows": numpy.array([39, -1, 0]),
        "bias": jnp.arange(8, dtype="bfloat16"),
        "mask": (numpy.arange(24).reshape(8, 3) % 5 > 0).T,
        "wide": numpy.array([0, 127, 128, 16384, 2**32 - 2], "uint32"),
    }
    arguments, keywords = (tree, 2, jnp.ones(3), 3, jax.random.key(7)), {"scale": 3.0, "shift": 0.25}
    file = export(look_up, *arguments, kwargs=keywords, path=tmp_path)
    assert file == tmp_path / "look_up.hlo.pb"
    ours, theirs = arrays_of(warpgauge, file, "output"), look_up(*arguments, **keywords)
    numpy.testing.assert_allclose(ours[0], theirs[0], rtol=1e-5)
    numpy.testing.assert_array_equal(ours[1], theirs[1])


@pytest.mark.filterwarnings("error")
def test_shapes_alone_and_a_plain_function_will_do(warpgauge, tmp_path):
    a, b = jax.ShapeDtypeStruct((64, 32), "float32"), jnp.ones((32, 16))
    shaped = export(lambda a, b: a @ b, a, jax.ShapeDtypeStruct(b.shape, b.dtype), path=tmp_path / "new/dot.pb")
    assert warpgauge.json("cost", shaped)["flops"] == 2 * 64 * 32 * 16
    with pytest.warns(RuntimeWarning, match="some are only shapes"):
        export(jnp.matmul, a, b, path=tmp_path)
    (filled,) = arrays_of(warpgauge, export(lambda x: x + 1, b, path=tmp_path, values=False), "input")
    assert filled.shape == b.shape and len(numpy.unique(filled)) > 1
