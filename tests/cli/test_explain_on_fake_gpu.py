"""`--explain` from end to end. NVRTC and nvdisasm are real; fake_gpu/counters.cpp gives the counts."""

import json

import pytest
from fake_gpus import card
from json_schemas import validate
from kernel_suites import entry, run_suite
from locations import ROOT
from test_hlo_on_fake_gpu import MODULE

pytestmark = pytest.mark.usefixtures("fake_machine")
QUICK = ["--iterations=12", "--warmup-iterations=1"]
# The fake GPU runs any saxpy_reference as a saxpy, in 10 us and 1 more for each block.
SOURCE = """__global__ void saxpy_reference(float a, const float* x, float* y, int n) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * STRIDE;
  for (int round = 0; round < n / 64; ++round)
    y[i + round] += a * x[i + round];
}"""
ARGUMENTS = """arguments = [{ type = "f32", value = 0.5 }, { type = "f32", count = 65536 },
  { type = "f32", count = 65536, restore = true }, { type = "s32", value = 8192 }]"""


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    return lambda stride, name="k", blocks=200: entry(
        name, "saxpy_reference", f"defines = {{ STRIDE = {stride} }}\n{ARGUMENTS}", "k.cu", blocks, 1024
    )


def test_refused_counters_are_said_once_and_the_code_still_shows_the_fault(warpgauge, suite, tmp_path):
    (tmp_path / "suite.toml").write_text(suite(64, "a") + suite(64, "b", 100))
    shown = warpgauge(
        "run", "suite.toml", "--explain", "--out=out", *QUICK, env=card(ripple=0, cupti_block_ns=0)
    ).stdout
    assert shown.count("NVreg_RestrictProfilingToAdminUsers=0") == 1
    assert shown.count("Start with uncoalesced") == 2 and "y[i + round] += a * x[i + round];" in shown
    row = validate("results", json.loads((tmp_path / "out/results.json").read_text()))["benchmarks"][0]
    assert row["time"]["samples_ns"] == [210_000] * 12 and "roof" not in row
    first, kernel = row["findings"][0], row["explanation"]["kernels"][0]
    assert (first["kind"], first["source"], first["evidence"]) == ("uncoalesced", "k.cu:4", "machine_code")
    assert "touches 32 sectors of 32 bytes where 4 would" in first["detail"] and "counters" not in kernel
    assert 0 < first["recoverable_ns"] < kernel["total_ns"] == 210_000
    assert "uncoalesced" in (tmp_path / "out/report.html").read_text()


def test_counters_are_of_one_launch_and_give_a_roof(warpgauge, suite, tmp_path):
    env = card(ripple=0, counters="open") | {"WARPGAUGE_EXPLAIN_DIR": str(tmp_path / "kept")}
    (row,) = run_suite(warpgauge, suite(64), "--explain", "--processes=2", *QUICK, env=env).values()
    (kernel,) = row["explanation"]["kernels"]
    assert kernel["counters"] == {"instructions": 200 * 1024, "dram_read_bytes": 2**20}
    assert (kernel["evidence"], kernel["stalls"]) == ("counters", [{"name": "memory", "share": 1}])
    assert row["roof"]["bound"] == "memory" and row["explanation"]["notes"] == []
    (kept,) = tmp_path.glob("kept/*.json")
    assert warpgauge.json("explain", kept)["kernels"] == [kernel]


def test_every_row_of_a_sweep_is_sampled(warpgauge, suite):
    rows = run_suite(warpgauge, suite([1, 64]), "--explain", *QUICK, env=card(ripple=0, counters="open"))
    assert [len(row["explanation"]["kernels"][0]["stalls"]) for row in rows.values()] == [1, 1]


def test_compare_says_what_changed_in_a_slower_kernel(warpgauge, suite):
    env = card(ripple=0, cupti_block_ns=0, counters="open")
    for name, text in [("old", suite(1, blocks=100)), ("new", suite(64))]:
        run_suite(warpgauge, text, "--explain", f"--out={name}", *QUICK, env=env)
    shown = warpgauge("compare", "old", "new", status=None).stdout
    assert "takes 100 us longer" in shown and "instructions 102,400 -> 204,800" in shown


def test_a_module_is_explained_by_its_instructions(warpgauge, tmp_path):
    (tmp_path / "m.hlo").write_text(MODULE)
    results = warpgauge.json("run", "m.hlo", "--explain", *QUICK, env=card(ripple=0, counters="open"))
    (row,) = validate("results", results)["benchmarks"]
    kernels = {kernel["op"]: kernel for kernel in row["explanation"]["kernels"]}
    assert set(kernels) == {instruction["name"] for instruction in row["roofline"]["rows"]}
    assert sorted(kernel["total_ns"] for kernel in kernels.values()) == [10_000, 20_000]
    assert all(kernel["counters"]["dram_read_bytes"] == 2**20 for kernel in kernels.values())
    assert all(kernel["occupancy"] > 0 for kernel in row["kernels"])
    (row,) = warpgauge.json("run", "m.hlo", "--explain", "--devices=2", *QUICK)["benchmarks"]
    assert "a collective is never run again" in row["explanation"]["notes"][0] and "findings" not in row


def test_a_gemm_is_explained_and_busy_counters_are_named(warpgauge):
    shown = warpgauge("gemm", "--m=64", "--n=64", "--k=64", "--explain", *QUICK, env=card(counters="busy")).stdout
    assert shown.count("dcgmi profile --pause") == 1 and "Occupancy" in shown and "waves" in shown
    assert " 0.00 waves" not in shown


def test_without_code_or_counters_the_evidence_is_the_trace(warpgauge, tmp_path):
    (tmp_path / "m.hlo").write_text(MODULE)
    (row,) = validate("results", warpgauge.json("run", "m.hlo", "--explain", *QUICK, env=card(ripple=0)))["benchmarks"]
    assert row["findings"] and {each["evidence"] for each in row["findings"] + row["explanation"]["kernels"]} == {
        "trace"
    }


def test_work_on_the_cpu_says_that_it_was_not_explained(warpgauge):
    shown = warpgauge("run", ROOT / "examples/loop.hlo", "--device=cpu", "--explain", *QUICK).stdout
    assert "nothing was explained, because it ran on the CPU" in shown
