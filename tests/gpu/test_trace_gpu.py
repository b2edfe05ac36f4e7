"""`trace` on real programs, against their own measurements and their frameworks' profilers."""

import collections
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from locations import ROOT

pytestmark = pytest.mark.gpu

PROGRAMS = Path(__file__).parent / "programs"


def keep(path, name):
    if os.environ.get("WARPGAUGE_TEST_KEEP"):
        packed = subprocess.run(["gzip", "-c", path], capture_output=True, check=True).stdout
        (Path(os.environ["WARPGAUGE_TEST_KEEP"]) / f"trace-{name}.gz").write_bytes(packed)


def needs(module):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"needs {module} with CUDA")


def record(warpgauge, name, *command, **options):
    """Returns what the command printed as JSON, if anything, and the folder of the trace."""
    result = warpgauge("trace", "--out", name, "--", *command, timeout=120, **options)
    keep(warpgauge.folder / name / "xspace.pb", f"{name}.xplane.pb")
    (warpgauge.folder / "output").write_text(result.stdout + result.stderr)
    keep(warpgauge.folder / "output", f"{name}.txt")
    print(result.stdout[-6000:], result.stderr[-2000:])
    return json.loads(result.stdout.splitlines()[0] or "null"), name


def counts(stats):
    return {kernel["name"]: kernel["count"] for kernel in stats["kernels"]}


@pytest.fixture(scope="module")
def imitation(tmp_path_factory):
    nvcc = shutil.which("nvcc") or pytest.skip("needs nvcc")
    program = tmp_path_factory.mktemp("imitation") / "profiler_imitation"
    subprocess.run(
        [nvcc, "-O2", "-arch=native", PROGRAMS / "profiler_imitation.cu", "-lcublas", "-o", program], check=True
    )
    return program


@pytest.mark.parametrize("size, launches", [(1024, 210), (8192, 600)])
def test_imitation_of_the_cutlass_profiler(warpgauge, imitation, size, launches):
    own, folder = record(warpgauge, f"imitation-{size}", imitation, size, launches)
    assert own["computed"] == pytest.approx(own["expected"], abs=0.05)
    stats = warpgauge.json("stats", folder)
    assert stats["warnings"] == []
    kernels = {kernel["short_name"]: kernel for kernel in stats["kernels"]}
    assert kernels["uses_local_memory"]["local_memory_bytes"] == own["local_bytes"] > 0
    loop = kernels["own_tensorop_bf16_gemm_128x128_32x2"]
    assert (loop["count"], loop["origin"]["launched_by"]) == (launches, "profiler_imitation")
    strays = [kernel for kernel in stats["kernels"] if kernel["origin"]["library"] == "cuBLAS"]
    assert [(each["count"], each["origin"]["guess"], "verif" in each["origin"]["note"]) for each in strays] == [
        (1, False, True)
    ]

    # The kernel read its own clock, which says what the cause has to be.
    clock_spread = statistics.stdev(own["clocks_mhz"]) / statistics.mean(own["clocks_mhz"])
    print(f"spread of the clock inside the kernel: {clock_spread:.2%}")
    if loop["spread"]["relative"] > 0.01:
        clock_moved = clock_spread > loop["spread"]["relative"] / 2
        assert loop["spread"]["cause"] == ("clock" if clock_moved else "warmup")


def test_a_command_as_a_suite_entry(warpgauge, imitation):
    entry = f'[[benchmark]]\ncommand = ["{imitation}", "2048", "300"]\nkernel = "own_tensorop"\n'
    (warpgauge.folder / "suite.toml").write_text(entry)
    [row] = warpgauge.json("run", "suite.toml", "--out", "out")["benchmarks"]
    print({**row, "time": {**row["time"], "samples_ns": "..."}})
    loop = warpgauge.json("stats", warpgauge.folder / "out" / row["artifacts"]["xspace"])["kernels"][0]
    assert row["time"]["warmup_samples"] + len(row["time"]["samples_ns"]) == loop["count"] == 300
    assert row["time"]["median_ns"] == pytest.approx(loop["median_ns"], rel=0.02)


def test_a_throttled_library_gemm_is_put_down_to_the_clock(warpgauge, imitation):
    _, folder = record(warpgauge, "throttled", imitation, 8192, 1000, "cublas")
    gemm = warpgauge.json("stats", folder)["kernels"][0]
    assert (gemm["count"], gemm["origin"]["library"], gemm["origin"]["guess"]) == (1001, "cuBLAS", False)
    if gemm["spread"]["relative"] < 0.02:
        pytest.skip("this GPU held its clock")
    assert gemm["spread"]["cause"] == "clock"


@pytest.mark.shares_gpu
def test_pytorch_counts(warpgauge):
    needs("torch")
    command = [sys.executable, ROOT / "bench/torch_gpt2.py"]
    subprocess.run([*command, "--profile", warpgauge.folder / "profile.json"], input=b"5 high\n", check=True)
    _, folder = record(warpgauge, "torch", *command, input="5 high\n")

    events = json.loads((warpgauge.folder / "profile.json").read_text())["traceEvents"]
    theirs = collections.Counter(event["name"] for event in events if event.get("cat") == "kernel")
    assert counts(warpgauge.json("stats", "--range", "timed", folder)) == theirs
    assert counts(warpgauge.json("stats", "profile.json")) == theirs


@pytest.mark.shares_gpu
def test_jax_counts_without_autotuning(warpgauge):
    needs("jax_plugins")
    from jax.profiler import ProfileData

    warpgauge.env["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    # Both runs must choose the same kernels.
    choices = warpgauge.folder / "autotuning.textproto"
    warpgauge.env["XLA_FLAGS"] = f"--xla_gpu_dump_autotune_results_to={choices}"
    command = [sys.executable, PROGRAMS / "jax_steps.py"]
    _, folder = record(warpgauge, "jax", *command)
    environment = {**warpgauge.env, "XLA_FLAGS": f"--xla_gpu_load_autotune_results_from={choices}"}
    subprocess.run([*command, warpgauge.folder / "logs"], env=environment, check=True)
    [profile] = (warpgauge.folder / "logs").rglob("*.xplane.pb")
    keep(profile, "jax-own.xplane.pb")

    planes = [plane for plane in ProfileData.from_file(str(profile)).planes if plane.name.startswith("/device:GPU")]
    events = [event for plane in planes for line in plane.lines for event in line.events]
    theirs = collections.Counter(event.name for event in events if "kernel_details" in dict(event.stats))
    stats = warpgauge.json("stats", folder)
    assert counts(stats) == theirs
    assert stats["autotuning"]
    assert all("local_memory_bytes" in kernel for kernel in stats["kernels"])


def test_ops_of_an_unmodified_pytorch_program(warpgauge):
    needs("torch")
    result = warpgauge("trace", "--ops", "--json", "--", sys.executable, PROGRAMS / "torch_steps.py", timeout=120)
    own = json.loads(next(line for line in result.stderr.splitlines() if line.startswith('{"flops"')))
    stats = json.loads(result.stdout)
    assert stats["steps"]["matrix_flops"] == pytest.approx(own["flops"], rel=0.001)
    ops = stats["ops"]
    assert ops["priced_ns"] > 0.95 * ops["time_ns"]
    assert {row["source"].split("/")[-1] for row in ops["rows"] if "convolution" in row["op"]} == {"torch_steps.py:18"}
    assert warpgauge.json("stats", "warpgauge-trace")["ops"] == ops
