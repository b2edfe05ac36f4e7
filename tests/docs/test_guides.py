"""Follows each guide as it is written, and checks that a reader sees what its text promises."""

import json
import re
import shutil
import subprocess

import pages
import pytest
from locations import BINARY

HAS_NVCC = shutil.which("nvcc") is not None


class Reader:
    """Has taken a guide's steps in `folder`: all of them, or those that need no GPU."""

    def __init__(self, guide, folder, with_gpu):
        steps = [step for step in pages.steps_of(pages.GUIDES / guide) if with_gpu or not step.needs_gpu]
        if not HAS_NVCC and any(step.needs_nvcc for step in steps):
            pytest.skip("needs nvcc")
        self.folder = folder
        self.with_gpu = with_gpu
        self.outcomes = pages.follow(steps, folder)

    def after(self, words):
        [outcome] = [outcome for outcome in self.outcomes if words in outcome.step.source]
        return outcome

    def rows(self, folder):
        results = json.loads((self.folder / folder / "results.json").read_text())
        return {row["name"]: row for row in results["benchmarks"]}


def nightly_benchmark(reader):
    for day in "monday", "tuesday", "wednesday":
        assert [row["status"] for row in reader.rows(day).values()] == ["ok", "ok"]
    assert (reader.folder / "monday/report.html").is_file()
    assert "--xla_disable_hlo_passes" in reader.after("compare tuesday wednesday").words or not reader.with_gpu
    assert len(re.findall(r"^ +[123]  20\d\d-", reader.after("history show").output, re.M)) == 3
    # Without fusion more goes through memory, on either device. Only a GPU times that well enough for a verdict.
    before, after = (reader.rows(day)["attention"]["optimized_cost"] for day in ["tuesday", "wednesday"])
    assert after["bytes_accessed"] > before["bytes_accessed"]
    if reader.with_gpu:
        assert reader.after("compare monday tuesday").status != 1
        for comparison in reader.after("compare tuesday wednesday"), reader.after("--record"):
            assert comparison.status == 1 and re.search(r"^attention .* slower", comparison.output, re.M)


def noisy_gemm(reader):
    if reader.with_gpu:
        trace = reader.after("warpgauge trace")
        assert "1000 launches took" in trace.words
        # The loop, with the launch that was checked; and the product in f32 that it was checked against.
        assert sorted(re.findall(r"^ *[\d.]+% +\S+ m?s +([\d,]+) .* cuBLAS ", trace.output, re.M)) == ["1", "1,001"]
        sweep = reader.after("--mode both").output
        assert re.search(r"/burst .* ms ", sweep) and re.search(r"/sustained .* ms ", sweep)


def slow_step(reader):
    def stats(trace):
        command = [BINARY, "stats", "--json", trace]
        return json.loads(subprocess.run(command, cwd=reader.folder, capture_output=True, check=True).stdout)

    fixes = [("before", "tf32"), ("tf32", "padded")]
    pairs = [[f"examples/recordings/step_{name}.xplane.pb.gz" for name in pair] for pair in fixes]
    pairs += fixes if reader.with_gpu else []
    for kind, pair in zip(["no_tensor_cores", "misaligned"] * 2, pairs):
        before, after = map(stats, pair)
        gain = before["steps"]["median_ns"] - after["steps"]["median_ns"]
        first = before["findings"][0]
        assert (first["kind"], first["recoverable_ns"]) == (kind, pytest.approx(gain, rel=0.35))
        row = f"| {first['recoverable_ns'] / 1e6:.1f} ms | {gain / 1e6:.1f} ms |"
        assert not pair[0].startswith("examples") or row in (pages.GUIDES / "slow-step.md").read_text()


def spill_warnings(reader):
    warnings = (reader.folder / "examples/recordings/gpt2_train.log").read_text().count("Registers are spilled")
    assert f"Register spills: {warnings} messages" in reader.after("--trace").words
    if reader.with_gpu:
        spills = reader.rows("logits")["logits"]["spills"]
        assert spills and "may_spill" not in [spill["use"]["verdict"] for spill in spills]


def hanging_build(reader):
    assert "A compiler was killed" in reader.after("warpgauge digest").words
    build = reader.after("warpgauge build")
    assert "Building in 256 MiB" in build.words and "Build: 3 files" in build.words
    assert (reader.folder / "examples/cuda_library/libkernels.a").read_bytes().count(b".nv_fatbin") >= 3


def jax_model(reader):
    step, ridge = reader.rows("step")["train_step"], reader.rows("ridge")["ridge"]
    # Two products forward, and three backward.
    assert step["cost"]["flops"] == pytest.approx(5 * 2 * 128 * 256 * 512, rel=0.05)
    assert step["status"] == "ok" and step["outputs"]["nan"] == 0
    assert re.search(r"^dot ", reader.after("warpgauge cost").output, re.M)
    assert ridge["runtime"] == "jax" and ridge["outputs"]["nan"] == 0
    assert "ran through jaxlib" in reader.after("ridge.mlir --").words


def red_night(reader):
    assert "is_scheduled=true" in (reader.folder / "bug.hlo").read_text()
    search = reader.after("warpgauge bisect")
    # Only a GPU is sure to time it well enough.
    if reader.with_gpu or search.status == 1:
        assert "--xla_disable_hlo_passes=fusion slows sgd_update" in search.words


def which_variant(reader):
    if reader.with_gpu:
        assert "short is wrong at 1 of 2 points" in reader.after("import softmax").words
        assert reader.rows("softmax")["bench/triton/n=12288"]["rank"]["speedup"] > 1
        assert "wins in cold bursts" in reader.after("tuned.explain").words
    assert len(pages.steps_of(pages.GUIDES / "which-variant.md")) == 2


PROMISES = {
    "which-variant.md": which_variant,
    "red-night.md": red_night,
    "jax-model.md": jax_model,
    "nightly-benchmark.md": nightly_benchmark,
    "noisy-gemm.md": noisy_gemm,
    "slow-step.md": slow_step,
    "spill-warnings.md": spill_warnings,
    "hanging-build.md": hanging_build,
}


@pytest.mark.parametrize(
    "with_gpu", [pytest.param(False, id="cpu"), pytest.param(True, id="gpu", marks=pytest.mark.gpu)]
)
@pytest.mark.parametrize("guide", sorted(page.name for page in pages.GUIDES.glob("*.md")))
def test_a_guide(tmp_path, monkeypatch, guide, with_gpu):
    monkeypatch.setenv("JAX_PLATFORMS", "cuda" if with_gpu else "cpu")
    if not with_gpu:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    PROMISES[guide](Reader(guide, tmp_path, with_gpu))
