"""What is left on a real GPU without CUPTI or NVML."""

import subprocess

import pytest
from locations import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.shares_gpu]
GEMM = ["--m=1024", "--n=1024", "--k=1024", "--A=bf16", "--providers=cublas", "--iterations=20"]


def empty_library(path):
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", path], input="", text=True, check=True)
    return path


def causes(row):
    return {cause["kind"]: cause["detail"] for cause in row["trust"]["causes"]}


def test_doctor_finds_what_a_run_needs(warpgauge):
    checks = {check["name"]: check for check in warpgauge.json("doctor")["checks"]}
    assert checks["GPU"]["found"] and checks["NVML"]["found"]
    assert all(checks[name]["found"] and checks[name]["source"] for name in ["CUPTI", "cuBLASLt", "NVRTC"])


def test_without_cupti(warpgauge, tmp_path):
    # One that is loaded and too old keeps any other out.
    env = {"LD_PRELOAD": str(empty_library(tmp_path / "libcupti.so.11.8"))}
    (row,) = warpgauge.json("run", ROOT / "examples/attention.hlo", "--iterations=20", env=env)["benchmarks"]
    assert (row["status"], row["device"], row["experiment"]["timer"]) == ("ok", "gpu", "wall")
    assert row["trust"]["verdict"] == "untrusted" and "for CUDA 11" in causes(row)["wall_timer"]
    assert "roof" not in row and "roofline" not in row
    row = warpgauge.json("gemm", *GEMM, env=env)["benchmarks"][0]
    assert row["experiment"]["timer"] == "events" and "for CUDA 11" in causes(row)["event_timer"]


def test_without_nvml(warpgauge, tmp_path):
    empty_library(tmp_path / "libnvidia-ml.so.1")
    folders = f"{tmp_path}:{warpgauge.env.get('LD_LIBRARY_PATH', '')}"
    results = warpgauge.json("gemm", *GEMM, env={"LD_LIBRARY_PATH": folders})
    row = results["benchmarks"][0]
    assert row["status"] == "ok" and any("without NVML" in note for note in row["notes"])
    assert row["gpu_uuid"] in [gpu["uuid"] for gpu in results["machine"]["gpus"]]
