"""Whether a spill matters, with the real compilers, driver and XLA."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

PROGRAMS = Path(__file__).parent / "programs"
RAW_WARNING = "Registers are spilled"
DOTS = """HloModule dots
ENTRY main {
  x = f32[1024,768] parameter(0)
  scale = f32[768] parameter(1)
  bias = f32[768] parameter(2)
  embedding = f32[50257,768] parameter(3)
  scales = f32[1024,768] broadcast(scale), dimensions={1}
  biases = f32[1024,768] broadcast(bias), dimensions={1}
  scaled = f32[1024,768] multiply(x, scales)
  shifted = f32[1024,768] add(scaled, biases)
  ROOT logits = f32[1024,50257] dot(shifted, embedding), lhs_contracting_dims={1}, rhs_contracting_dims={1}
}
"""


def keep(folder, *patterns):
    if destination := os.environ.get("WARPGAUGE_TEST_KEEP"):
        for path in (path for pattern in patterns for path in folder.glob(pattern)):
            shutil.copy(path, Path(destination) / f"digest-{path.name}")


def uses(digest):
    return {spill["function"]: spill["use"] for spill in digest["spills"]}


@pytest.mark.shares_gpu
def test_a_kernel_forced_to_spill_is_reported_and_its_twin_is_not(warpgauge):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    # The first build is never run. It makes the twin spill too, as a losing candidate of the same name would.
    script = """
        nvcc -arch=native -Xptxas -warn-spills -maxrregcount 32 -cubin "$0" -o unused.cubin &&
        nvcc -arch=native -Xptxas -warn-spills "$0" -o twins && ./twins
    """
    result = warpgauge("trace", "--raw", "twins.log", "--", "sh", "-c", script, PROGRAMS / "spill_twins.cu")
    print(result.stdout, result.stderr)
    local_bytes = int(re.search(r"local bytes: (\d+)", result.stdout)[1])
    assert local_bytes > 0
    assert RAW_WARNING not in result.stdout + result.stderr
    assert re.search(rf"starved\(float\*, int\) .* 5 .*spills: {local_bytes} bytes", result.stdout)
    assert re.search(r"roomy\(float\*, int\) .* 5 .*ran without spilling", result.stdout)
    assert re.search(r"starved_and_idle\(float\*, int\) .*never ran", result.stdout)


def test_jax_warnings_are_folded_and_joined(warpgauge, tmp_path):
    if importlib.util.find_spec("jax_plugins") is None:
        pytest.skip("needs JAX with its CUDA plugin")
    program = [sys.executable, PROGRAMS / "jax_spills.py", tmp_path / "cache"]
    environment = {"TF_CPP_MIN_LOG_LEVEL": "0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    result = warpgauge("trace", "--raw", "jax.log", "--out", "whole", "--", *program, env=environment)
    print(result.stdout[-7000:], result.stderr[-1000:])
    subprocess.run(
        [*program, "steps"], cwd=tmp_path, env={**os.environ, **environment}, check=True, capture_output=True
    )
    keep(tmp_path, "jax.log", "whole/xspace.pb", "steps/**/*.xplane.pb")

    raw_warnings = (tmp_path / "jax.log").read_text().count(RAW_WARNING)
    assert raw_warnings > 0, "XLA printed no spill warning, so this test shows nothing"
    assert RAW_WARNING not in result.stdout + result.stderr
    assert f"Register spills: {raw_warnings} message" in result.stdout.rpartition("\n\n")[2]

    # JAX's own profiler saw only the steps, and knows nothing of our rule for autotuning.
    whole = uses(warpgauge.json("digest", "jax.log", "--trace", "whole"))
    steps = uses(warpgauge.json("digest", "jax.log", "--trace", "steps"))
    print(whole, steps)
    assert {name: use["launches"] for name, use in whole.items()} == {
        name: use["launches"] for name, use in steps.items()
    }
    for name, use in whole.items():
        assert use["share"] == pytest.approx(steps[name]["share"], rel=0.25)
    assert any(use["autotuning_launches"] > 0 for use in whole.values())
    assert not any(use["verdict"] in ("may_spill", "not_seen") for use in whole.values())


@pytest.mark.shares_gpu
def test_run_reads_the_local_memory_of_the_kernels_that_won(warpgauge, tmp_path):
    (tmp_path / "dot.hlo").write_text(DOTS)
    result = warpgauge("run", "dot.hlo", "--device", "gpu", "--out", "out")
    print(result.stdout, result.stderr)
    keep(tmp_path, "out/results.json", "out/*/xla.log")
    [row] = json.loads((tmp_path / "out/results.json").read_text())["benchmarks"]
    raw_warnings = (tmp_path / "out" / row["artifacts"]["log"]).read_text().count(RAW_WARNING)
    assert raw_warnings > 0, "XLA printed no spill warning, so this test shows nothing"
    assert f"register spills: {raw_warnings} message" in result.stdout
    assert RAW_WARNING not in result.stdout + result.stderr
    assert all("local_memory_bytes" in kernel for kernel in row["kernels"] if "fusion" in kernel["name"])
    assert all(use["verdict"] in ("spills", "does_not_spill", "never_ran") for use in uses(row).values())
