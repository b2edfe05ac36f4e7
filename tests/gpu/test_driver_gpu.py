"""What docs/compatibility.md assumes of the driver, NVML and CUPTI, where only the real ones can answer."""

import json
import os
import subprocess
import sys

import pytest
from locations import ROOT

pytestmark = pytest.mark.gpu
GEMM = ["gemm", "--m=1024", "--n=1024", "--k=1024", "--A=bf16", "--providers=cublas", "--iterations=20"]


@pytest.mark.shares_gpu
def test_every_way_to_name_a_card(warpgauge):
    row = warpgauge.json(*GEMM)["benchmarks"][0]
    uuid = row["gpu_uuid"]
    assert uuid in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout
    assert not [note for note in row.get("notes", []) if "NVML" in note]
    for visible in [uuid, uuid[:12], f"{uuid},-1,{uuid}"]:
        assert warpgauge.json(*GEMM, env={"CUDA_VISIBLE_DEVICES": visible})["benchmarks"][0]["gpu_uuid"] == uuid


@pytest.mark.shares_gpu
@pytest.mark.parametrize("visible", ["", "-1", "-1,0", "99", "0,0", "GPU-nothing", "MIG-nothing"])
def test_a_list_that_names_no_card_is_blamed(warpgauge, visible):
    said = warpgauge(*GEMM, env={"CUDA_VISIBLE_DEVICES": visible}, status=2).stderr
    assert f"CUDA_VISIBLE_DEVICES='{visible}'" in said


def test_a_graphs_loop_is_timed_whole_or_not_trusted(tmp_path):
    source = ROOT / "tests/gpu/programs/graph_loop.cu"
    subprocess.run(["nvcc", "-arch=native", "-shared", "-Xcompiler=-fPIC", source, "-o", tmp_path / "l.so"], check=True)
    script = """import ctypes, json, warpgauge
launch = ctypes.CDLL("./l.so").launch_loop
assert launch() == 0
print(json.dumps(warpgauge.measure(lambda: launch()).to_dict()))"""
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, stdout=subprocess.PIPE, check=True)
    row = json.loads(result.stdout)["benchmarks"][0]
    print(row["time"]["median_ns"], row["trust"], row["kernels"])
    is_flagged = "unrecorded_time" in [cause["kind"] for cause in row["trust"]["causes"]]
    assert is_flagged == (row["time"]["median_ns"] < 1_000_000)


def test_so_is_a_loop_that_xla_puts_into_a_graph(warpgauge):
    def run(flags):
        arguments = ["run", ROOT / "examples/loop.hlo", "--iterations=20"]
        row = warpgauge.json(*arguments, env={"XLA_FLAGS": flags})["benchmarks"][0]
        return row["time"]["median_ns"], "unrecorded_time" in [cause["kind"] for cause in row["trust"]["causes"]]

    plain_ns, plain_is_flagged = run("--xla_gpu_enable_command_buffer=")
    graph_ns, is_flagged = run("--xla_gpu_enable_command_buffer=+WHILE --xla_gpu_graph_min_graph_size=1")
    print(plain_ns, graph_ns)
    assert not plain_is_flagged and is_flagged == (graph_ns < plain_ns / 2)
