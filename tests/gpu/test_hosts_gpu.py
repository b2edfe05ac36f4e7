"""Several ranks over real NCCL on one card, mocked hosts, and CUPTI beside JAX's profiler."""

import json
import os
import re
import subprocess
import sys

import pytest
from locations import BINARY, ROOT
from rank_launcher import STEP, check_step, finish, free_address, rows_of, start

pytestmark = pytest.mark.gpu
PROGRAMS = ROOT / "tests/gpu/programs"


def run_program(name, folder, **environment):
    environment = os.environ | {"JAX_PLATFORMS": "cuda", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | environment
    command = [sys.executable, "-X", "faulthandler", PROGRAMS / name]
    return subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.shares_gpu
@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_two_ranks_over_nccl(warpgauge, tmp_path, cache):
    # The fixture's step, with only its batch cut.
    rows = "sharding={devices=[2,1]<=[2]}"
    lines = [
        line.split(", sharding=")[0] for line in STEP.read_text().replace("partitions=4", "partitions=2").splitlines()
    ]
    cut = [f"{line}, {rows}" if line.startswith(("  x =", "  y =")) else line for line in lines]
    (tmp_path / "step.hlo").write_text("\n".join(cut))
    arguments = [
        "run",
        "step.hlo",
        "--device=gpu",
        "--iterations=10",
        "--warmup-iterations=2",
        "--save-arrays",
        "--out=out",
    ]
    arguments += ["--distributed", "--ranks=2", "--coordinator", free_address(), "--cache", cache]
    # NCCL refuses two ranks on one card unless it takes them for two hosts.
    nccl = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    ends = finish(
        [start(warpgauge, *arguments, f"--rank={rank}", env=nccl | {"NCCL_HOSTID": f"host{rank}"}) for rank in (0, 1)]
    )
    print(*ends[0][1:], *ends[1][1:])
    assert [status for status, *_ in ends] == [0, 0]
    (row,) = rows_of(tmp_path / "out")
    check_step(tmp_path / "out", row, tolerance=1e-2)
    assert row["experiment"]["timer"] == "cupti" and any("nccl" in kernel["name"] for kernel in row["kernels"])
    collectives = row["distributed"]["collectives"]
    assert not any("no figures" in note for note in row["notes"])
    # The gradient and the loss, of which each of two ranks sends as much as there is.
    assert sum(each["wire_bytes"] * each["executions"] for each in collectives) == 4 * (32 * 16 + 1)
    assert all(rank["exposed_communication_ns"] > 0 < rank["compute_ns"] for rank in row["distributed"]["ranks"])


def test_a_mocked_transformer_against_jaxs_profiler(warpgauge, tmp_path):
    flags = os.environ.get("XLA_FLAGS", f"--xla_gpu_per_fusion_autotune_cache_dir={tmp_path}")
    jax_ns = float(
        run_program("sharded_transformer.py", tmp_path, XLA_FLAGS=f"{flags} --xla_gpu_shard_autotuning=false")
    )
    arguments = ["step.mlir", "--mock-hosts", "--iterations=12", "--no-roofline", "--out=out"]
    print(warpgauge("run", *arguments, env={"XLA_FLAGS": flags}).stdout, f"JAX's profiler: {jax_ns} ns")
    (row,) = rows_of(tmp_path / "out")
    assert row["mocked_hosts"] == 16 and row["time"]["median_ns"] == pytest.approx(jax_ns, rel=0.05)


@pytest.mark.shares_gpu
@pytest.mark.parametrize(
    ("flags", "device"), [("--run_single_shard_id=3", 3), ("--enable_mock_nccl --num_nodes=4 --task_id=1", 1)]
)
def test_xlas_own_flags_skip_communication(warpgauge, flags, device):
    flags += " --num_partitions=4 --use_spmd_partitioning --log_output --xla_gpu_dump_xspace_to=x.pb"
    shown = warpgauge("xla", "hlo_runner_main_gpu", *flags.split(), STEP).stderr
    assert f"Outputs for device_id: {device}\noutput[0]: f32[32,8]" in shown and "communication is skipped" in shown
    stats = warpgauge("xla", "compute_xspace_stats_main_gpu", "--input=x.pb", "--device_type=GPU").stdout
    print(stats)
    assert float(re.search(r"Host Wall Time: (\S+) us", stats)[1]) > 0


@pytest.mark.shares_gpu
def test_cupti_beside_jaxs_profiler(tmp_path):
    package = {"PYTHONPATH": str(ROOT / "python"), "WARPGAUGE_BINARY": str(BINARY)}
    seen = json.loads(run_program("beside_jax_profiler.py", tmp_path, **package))
    print(seen)
    assert seen["timers"][0] == seen["timers"][2] == "cupti" and "another profiler holds CUPTI" in seen["timers"][1]
    assert seen["kernels"] > 0


@pytest.mark.shares_gpu
def test_an_idle_subscriber_outlasts_a_measurement(tmp_path):
    """To try another CUPTI than the installed one, name it in LD_PRELOAD."""
    pytest.importorskip("torch")
    package = {"PYTHONPATH": str(ROOT / "python"), "WARPGAUGE_BINARY": str(BINARY)}
    seen = json.loads(run_program("beside_idle_subscriber.py", tmp_path, **package))
    print(seen)
    assert seen["timers"] == ["cupti"] * 3 and seen["calls_seen_afterwards"] > 0
