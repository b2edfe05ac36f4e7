"""Users' own kernels."""

import shutil
import subprocess

import pytest
from kernel_suites import IN_AND_OUT, PROBES, causes, entry, run_suite
from locations import ROOT

pytestmark = pytest.mark.gpu
QUICK = ["--iterations", "20", "--warmup-iterations", "2"]


@pytest.mark.shares_gpu
def test_the_example_is_checked_and_ranked(warpgauge):
    rows = warpgauge.json("run", ROOT / "examples/kernels.toml", "--filter", "saxpy", *QUICK)["benchmarks"]
    assert len(rows) == 3
    assert all(row["verification"]["passed"] and row["roof"]["bound"] == "memory" for row in rows)
    assert min(row["rank"]["place"] for row in rows) == 1
    roles = {(launch["name"].split("(")[0], launch["role"]) for launch in rows[0]["launches"]}
    assert {("saxpy_reference", "verification"), ("void saxpy<1>", "timed"), ("warpgauge_gate", "instrument")} <= roles


def test_each_flaw_costs_only_its_own_row(warpgauge):
    body = f'{IN_AND_OUT}\ndefines = {{ FLAW = [1, 2, 3, 4, 0] }}\nreference = {{ kernel = "twice" }}\ntimeout = "6s"'
    rows = run_suite(warpgauge, entry("k", "flawed", body), *QUICK, status=1)
    assert rows["k/FLAW=0"]["status"] == "ok"
    assert rows["k/FLAW=1"]["verification"]["largest_difference"] == pytest.approx(0.01, rel=1e-3)
    assert "illegal" in rows["k/FLAW=2"]["error"]
    assert "probes.cu(" in rows["k/FLAW=3"]["error"]
    assert rows["k/FLAW=4"]["status"] == "timeout"
    assert [name for name, row in rows.items() if "rank" in row or "time" in row] == ["k/FLAW=0"]


@pytest.mark.shares_gpu
def test_spills_and_occupancy_come_with_the_time(warpgauge):
    tight = entry("tight", "hungry", f'{IN_AND_OUT}\noptions = ["--maxrregcount=32"]')
    rows = run_suite(warpgauge, tight + entry("free", "hungry", IN_AND_OUT), *QUICK)
    tight, free = rows["tight"]["kernels"][0], rows["free"]["kernels"][0]
    assert (tight["registers"], tight["occupancy"]) == (32, 1)
    assert tight["spill_store_bytes"] > 0 and tight["local_memory_bytes"] > 0
    assert free["registers"] > 64 and free["occupancy"] < 0.5 and free["spill_store_bytes"] == 0


@pytest.mark.shares_gpu
@pytest.mark.parametrize("form", ["ptx", "cubin"])
def test_compiled_files_run_and_are_checked_against_a_file(warpgauge, form):
    numpy = pytest.importorskip("numpy")
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    subprocess.run(["nvcc", f"-{form}", "-arch=native", PROBES, "-o", warpgauge.folder / f"k.{form}"], check=True)
    numpy.save(warpgauge.folder / "in.npy", numpy.arange(128))
    numpy.save(warpgauge.folder / "out.npy", 2.0 * numpy.arange(128))
    arrays = (
        'arguments = [{ type = "f32", count = 128, file = "in.npy" }, { type = "f32", count = 128, expect = "OUT" }]'
    )
    entries = [entry(name, "twice", arrays.replace("OUT", f"{name}.npy"), file=f"k.{form}") for name in ["out", "in"]]
    rows = run_suite(warpgauge, "".join(entries), *QUICK, status=1)
    assert (rows["out"]["verification"]["passed"], rows["in"]["verification"]["largest_difference"]) == (True, 127)


@pytest.mark.shares_gpu
def test_wrong_arguments_are_refused_before_the_launch(warpgauge):
    row = run_suite(warpgauge, entry("k", "spin", 'arguments = [{ type = "s32", value = 1 }]'), status=1)["k"]
    assert "takes 8 bytes" in row["error"]


def test_restored_arrays_give_each_execution_the_same_work(warpgauge):
    body = 'arguments = [{ type = "u32", count = 1, fill = 100, restore = true }]'
    row = run_suite(warpgauge, entry("k", "growing", body, block=1), *QUICK)["k"]
    assert 100_000 < row["time"]["median_ns"] < 200_000


@pytest.mark.shares_gpu
def test_only_the_right_softmax_passes(warpgauge):
    arrays = '{ type = "bf16", count = "1024 * 4096" }, { type = "bf16", count = "1024 * 4096", output = true }'
    body = f"arguments = [{arrays}]\ndefines = {{ FLAW = [0, 1, 2] }}\n"
    body += 'reference = { kernel = "plain_softmax", block = 1 }'
    suite = entry("k", "softmax", body, file=PROBES.with_name("softmax.cu"), grid=1024, block=32)
    rows = run_suite(warpgauge, suite, *QUICK, status=1).values()
    print([row["verification"] for row in rows])
    assert [(row["verification"]["passed"], "rank" in row) for row in rows] == [
        (True, True),
        (False, False),
        (False, False),
    ]


@pytest.mark.shares_gpu
def test_a_kernel_that_is_right_only_near_zero_needs_a_fill(warpgauge):
    body = f'{IN_AND_OUT}\nreference = {{ kernel = "twice" }}'
    narrow = body.replace("256 }", '256, fill = "uniform,min:0,max:0.5" }')
    suite = entry("any", "clipped", body) + entry("narrow", "clipped", narrow)
    suite += entry("blank", "clipped", body.replace("256 }", '256, fill = "zeros" }'))
    rows = run_suite(warpgauge, suite, *QUICK, status=1)
    assert [name for name, row in rows.items() if "every output is zero" in str(row.get("notes"))] == ["blank"]
    assert "not on Gaussian ones" in rows["any"]["error"] and rows["narrow"]["verification"]["passed"]


def test_data_that_decays_during_the_timing_is_noticed(warpgauge):
    def scaled(name, factor, more=""):
        arguments = f'{{ name = "x", type = "f32", count = 128{more} }}, {{ type = "f32", value = {factor} }}'
        return entry(name, "scale", f"arguments = [{arguments}]")

    decaying = scaled("zero", 1e-4) + scaled("infinite", 1e4)
    sound = scaled("restored", 1e4, ", restore = true") + scaled("steady", -1) + scaled("zero at once", 0)
    rows = run_suite(warpgauge, decaying + sound, *QUICK)
    assert [name for name, row in rows.items() if "degenerate_data" in causes(row)] == ["zero", "infinite"]
    for name in ["zero", "infinite"]:
        cause = rows[name]["trust"]["causes"][-1]
        assert f"of x had become {name}" in cause["detail"] and "restore = true" in cause["advice"]
        assert rows[name]["trust"]["verdict"] != "trusted"
