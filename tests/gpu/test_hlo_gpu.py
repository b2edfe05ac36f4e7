"""Rooflines, optimised dumps and XLA's command lines, on a real GPU."""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

QUICK = ("--device", "gpu", "--iterations", "3")
# Modules of the corpus that compile in a second or two.
SMALL = [
    "gpu_hlo_pass",
    "compute_cost_test",
    "gpu_hlo_backend",
    "depthwise_conv",
    "mha_block_bf16",
    "single_device_tupled",
    "while_with_known_trip_count",
    "stack_frames_small",
    "old_jax_fn_hlo",
    "pytorch_xla_sync_tensors",
    "reduce_mof_variadic",
    "old2017_isolated_convolution",
    "topk_logits",
]


def keep(path, name):
    if (folder := os.environ.get("WARPGAUGE_TEST_KEEP")) and path.exists():
        Path(folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path(folder) / name)


def test_gpt2_runs_with_default_inputs_and_is_attributed(warpgauge, corpus):
    result = warpgauge("run", corpus / "gpt2/gpt2_train.hlo.gz", "--out", "out")
    print(result.stdout, result.stderr)
    keep(warpgauge.folder / "out/results.json", "hlo_gpt2.json")
    for name in "xla.log", "optimized.hlo", "xspace.pb":
        keep(warpgauge.folder / "out/gpt2_train" / name, f"hlo_gpt2_{name}")
    row = json.loads((warpgauge.folder / "out/results.json").read_text())["benchmarks"][0]
    assert (row["outputs"]["nan"], row["outputs"]["infinite"]) == (0, 0)
    assert "ptxas warning" not in result.stdout + result.stderr
    assert "ptxas warning" in (warpgauge.folder / "out" / row["artifacts"]["log"]).read_text()
    roofline = row["roofline"]
    assert roofline["attributed_share"] >= 0.99
    assert roofline["time_ns"] == pytest.approx(row["time"]["median_ns"], rel=0.03)
    assert not [note for note in row["notes"] if "roofline" in note]
    for kernel in row["kernels"]:
        own = [entry["time_ns"] for entry in roofline["rows"] if entry["kernels"] == [kernel["name"]]]
        # No fusion reads longer than when it was timed, beyond the timer's steps.
        assert sum(own) <= 1.1 * kernel["total_ns"] + 500 * kernel["count"], kernel["name"]
    assert sum(entry.get("flops", 0) for entry in roofline["rows"]) == pytest.approx(777.1e9, rel=0.01)


def test_the_roofline_has_the_times_of_the_timed_kernels(warpgauge):
    """Outside a CUDA graph, each sum would start early and count its wait for the product before it."""
    lines = ["x0 = f32[1024,1024] parameter(0)", "w = f32[1024,1024] parameter(1)", "zero = f32[] constant(0)"]
    for i in range(6):
        lines += [
            f"y{i} = f32[1024,1024] dot(x{i}, w), lhs_contracting_dims={{1}}, rhs_contracting_dims={{1}}",
            f"s{i} = f32[1024] reduce(y{i}, zero), dimensions={{0}}, to_apply=sum",
            f"b{i} = f32[1024,1024] broadcast(s{i}), dimensions={{1}}",
            f"x{i + 1} = tanh(add(y{i}, b{i}))",
        ]
    text = "\n".join(["sum { s = add(f32[] parameter(0), f32[] parameter(1)) }", "e {", *lines, "}"])
    (warpgauge.folder / "m.hlo").write_text(text)
    flags = {"XLA_FLAGS": "--xla_gpu_enable_triton_gemm=false"}
    row = warpgauge.json("run", "m.hlo", *QUICK, env=flags)["benchmarks"][0]
    rows = row["roofline"]["rows"]
    assert row["roofline"]["attributed_share"] >= 0.99 and {entry["matched_by"] for entry in rows} == {"op"}
    assert sum(entry["flops"] >= 2 * 1024**3 for entry in rows) == 6
    assert row["roofline"]["time_ns"] == pytest.approx(row["time"]["median_ns"], rel=0.05)
    assert not [note for note in row["notes"] if "roofline" in note]


def test_the_workflows_three_lines(warpgauge, corpus):
    module = corpus / "hlo/public/gpu_hlo_pass.hlo"
    flags = "--device_type=gpu --log_output=True --use_spmd_partitioning --xla_gpu_dump_xspace_to=results/xspace.pb"
    assert "output[0]: f32[128,128]" in warpgauge("xla", "hlo_runner_main", *flags.split(), module).stderr
    cost = warpgauge("xla", "compute_cost", f"--input={module}", "--format=hlo", "--gpu").stdout
    assert cost == "Total: 0.004194 GFLOPS. 0.1966 MB.\n"
    stats = warpgauge("xla", "get_device_stats_main", "--input=results/xspace.pb").stdout
    print(stats)
    assert 0 < float(re.match(r"Device Time: (\S+) us\nDevice Memcpy Time: ", stats)[1]) < 1000


@pytest.mark.shares_gpu
def test_ten_modules_of_the_corpus_run(warpgauge, corpus):
    """They share the card, since only their outcome is looked at."""

    def run(name):
        options = ("--check-flags=--xla_gpu_autotune_level=0",) if name == "old_jax_fn_hlo" else ("--no-roofline",)
        return warpgauge("run", corpus / f"hlo/public/{name}.hlo", *QUICK, *options, status=None)

    with ThreadPoolExecutor(7) as pool:
        results = dict(zip(SMALL, pool.map(run, SMALL), strict=True))
    for name, result in results.items():
        print(name, result.returncode, result.stdout[-700:], result.stderr[-700:])
    assert sum(result.returncode == 0 for result in results.values()) >= 10
    assert results["old_jax_fn_hlo"].returncode == 0


@pytest.mark.shares_gpu
def test_outputs_agree_with_the_cpu_plugin(warpgauge, corpus):
    result = warpgauge("run", corpus / "hlo/public/gpu_hlo_pass.hlo", *QUICK, "--check", status=None)
    if "pip install xla-cpu-pjrt" in result.stdout:
        pytest.skip("needs the CPU plugin")
    assert result.returncode == 0 and "checked against the CPU" in result.stdout, result.stdout


@pytest.mark.shares_gpu
def test_too_few_gpus(warpgauge, corpus):
    result = warpgauge("run", corpus / "hlo/public/sharded_2_devices.hlo", *QUICK, "--devices", "128", status=None)
    assert result.returncode != 0 and "needs 128 devices" in result.stdout + result.stderr
