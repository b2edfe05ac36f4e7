import os
import shutil
from pathlib import Path

import pytest
from synthetic_suites import rows_in

pytestmark = pytest.mark.gpu

# One warp to a scheduler. With four, an H100's launches fall at random into two modes 1.5% apart, and a median that
# lies between those is rightly called doubtful.
KERNEL = """
extern "C" __global__ void chain(float* values, int steps) {
  float* mine = values + 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  float x[4] = {mine[0], mine[1], mine[2], mine[3]};
  for (int step = 0; step < steps; ++step) {
    for (float& each : x) each = fmaf(each, 0.999f, 0.001f);
  }
  for (int i = 0; i < 4; ++i) mine[i] = x[i];
}
"""
STEPS = 64_000


@pytest.fixture
def suites(tmp_path):
    """base.toml, and more.toml with 1% more steps. What the runs wrote goes to $WARPGAUGE_TEST_KEEP, if it is set."""
    (tmp_path / "chain.cu").write_text(KERNEL)
    for name, steps in ("base", STEPS), ("more", STEPS * 101 // 100):
        (tmp_path / f"{name}.toml").write_text(f"""[[benchmark]]
name = "chain"
file = "chain.cu"
kernel = "chain"
grid = 128
block = 128
flops = {2 * 65536 * steps}
arguments = [
  {{ name = "values", type = "f32", count = 65536, fill = "uniform", output = true }},
  {{ name = "steps", type = "s32", value = {steps} }},
]
""")
    yield
    if keep := os.environ.get("WARPGAUGE_TEST_KEEP"):
        shutil.copytree(tmp_path, Path(keep) / tmp_path.name, ignore=shutil.ignore_patterns(".cache", "*.html", "*.pb"))


def verdict(result):
    (change,) = result["benchmarks"]
    print({key: value for key, value in change.items() if key != "kernels"})
    return change["verdict"]


def test_one_percent_more_work_ten_times(warpgauge, suites):
    warpgauge("run", "base.toml", "--out", "base0")
    more, unchanged = [], []
    for trial in range(10):
        warpgauge("run", "more.toml", "--out", f"more{trial}")
        warpgauge("run", "base.toml", "--out", f"base{trial + 1}")
        more.append(verdict(warpgauge.json("compare", f"base{trial}", f"more{trial}", status=None)))
        unchanged.append(verdict(warpgauge.json("compare", f"base{trial}", f"base{trial + 1}", status=None)))
    assert more == ["slower"] * 10
    assert "slower" not in unchanged


def test_against(warpgauge, suites):
    options = ["--against", "base.toml", "--processes", "4", "--out", "out"]
    assert verdict(warpgauge.json("run", "more.toml", *options, status=None)) == "slower"


def test_every_local_gpu(warpgauge, suites, tmp_path):
    warpgauge("run", "base.toml", "--gpus", "all", "--out", "out")
    assert rows_in(tmp_path / "out")["chain"]["gpu_uuid"].startswith("GPU-")
