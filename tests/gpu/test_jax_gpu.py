"""jaxlib as the runtime, on a real GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from locations import ROOT

pytestmark = pytest.mark.gpu


@pytest.mark.shares_gpu
@pytest.mark.parametrize("name", ["mosaic", "triton", "solver"])
def test_the_kernels_of_jax_run(warpgauge, name):
    np = pytest.importorskip("numpy")
    program = [sys.executable, Path(__file__).parent / "programs/jax_kernels.py", name]
    env = {**os.environ, "JAX_PLATFORMS": "cuda", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    subprocess.run(program, cwd=warpgauge.folder, env=env, check=True)
    options = ["--device", "gpu", "--iterations", 3, "--save-arrays", "--out", "out"]
    results = warpgauge.json("run", f"{name}.mlir", f"{name}_compiled.hlo", *options)
    for row in results["benchmarks"]:
        print(row["name"], row["runtime"], row["time"]["median_ns"], row["notes"])
        a, b, out = (
            np.load(warpgauge.folder / "out" / row["artifacts"][key]) for key in ["input_0", "input_1", "output_0"]
        )
        np.testing.assert_allclose(out, a + 2 * b, atol=1e-5)
        assert row["kernels"] and row["roofline"] and "xspace" in row["artifacts"]
        # XLA compiles Triton's kernels itself.
        assert row["runtime"] == "jax" or name == "triton"


def test_gpt2_takes_as_long_through_jaxlib(warpgauge):
    rows = {}
    for runtime in "plugin", "jax":
        options = ["--runtime", runtime, "--autotune-cache", "tuning", "--no-roofline"]
        [rows[runtime]] = warpgauge.json("run", ROOT / "bench/gpu/gpt2_train.mlir.gz", *options)["benchmarks"]
        print(
            json.dumps({key: rows[runtime][key] for key in ["runtime", "compile_ns"]}),
            rows[runtime]["time"]["median_ns"],
        )
    launches = [sorted((kernel["name"], kernel["count"]) for kernel in row["kernels"]) for row in rows.values()]
    assert launches[0] == launches[1]
    assert rows["jax"]["time"]["median_ns"] == pytest.approx(rows["plugin"]["time"]["median_ns"], rel=0.01)
