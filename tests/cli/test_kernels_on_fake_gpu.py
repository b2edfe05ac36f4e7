"""Users' kernels from end to end. NVRTC compiles them, and the fake GPU's host_kernels.cpp runs in their place."""

import subprocess

import numpy
import pytest
from fake_gpus import card
from gpu.test_kernels import (  # noqa: F401
    test_a_kernel_that_is_right_only_near_zero_needs_a_fill,
    test_data_that_decays_during_the_timing_is_noticed,
    test_restored_arrays_give_each_execution_the_same_work,
    test_wrong_arguments_are_refused_before_the_launch,
)
from gpu.test_timing import (  # noqa: F401
    test_a_known_time_is_read_within_a_percent_and_one_fixed_cost,
    test_a_tiny_sustained_kernel_names_the_slow_host,
    test_blocking_launches_time_the_gate_out_once,
    test_under_another_profiler_events_take_over_and_the_phases_show,
)
from kernel_suites import IN_AND_OUT, PROBES, entry, run_suite
from locations import ROOT

pytestmark = pytest.mark.usefixtures("fake_machine")
QUICK = ["--iterations=12", "--warmup-iterations=1"]


def saxpy(unrolls, threads):
    """The first entry of the example, on 8,192 elements."""
    text = (ROOT / "examples/kernels.toml").read_text().partition("# A GEMM")[0]
    text = text.replace('file = "', f'file = "{ROOT}/examples/').replace("2**26", "8192")
    return text.replace("[1, 4]", str(unrolls)).replace("[128, 512]", str(threads))


def test_the_examples_variants_are_checked_and_ranked(warpgauge):
    rows = run_suite(warpgauge, saxpy([1, 4], [128, 512]), *QUICK, env=card(ripple=0))
    blocks_and_places = {
        "UNROLL=1,threads=128": (16, 3),
        "UNROLL=1,threads=512": (4, 1),
        "UNROLL=4,threads=128": (4, 1),
    }
    assert list(rows) == [f"saxpy/{variant}" for variant in blocks_and_places]
    for row, (blocks, place) in zip(rows.values(), blocks_and_places.values()):
        time_ns = 10_000 + 1000 * blocks
        assert row["time"]["samples_ns"] == [time_ns] * 12
        assert (row["rank"]["place"], row["rank"]["tied"]) == (place, place == 1)
        assert (row["verification"]["reference"], row["verification"]["largest_difference"]) == ("saxpy_reference", 0)
        assert (row["roof"]["bound"], row["roof"]["share"]) == ("memory", pytest.approx(12 * 8192 / 2000 / time_ns))
        assert (row["kernels"][0]["grid"], row["kernels"][0]["occupancy"]) == ([blocks, 1, 1], 1)


def test_variants_that_ran_apart_are_ranked_when_merged(warpgauge):
    for unroll in [1, 4]:
        options = [f"--filter=UNROLL={unroll}", f"--out={unroll}", *QUICK]
        run_suite(warpgauge, saxpy([1, 4], [128]), *options, env=card(ripple=0))
    # Sixteen blocks take 26 us, and four take 14.
    assert [row["rank"]["place"] for row in warpgauge.json("merge", "1", "4")["benchmarks"]] == [2, 1]
    assert warpgauge("merge", "1", "4").stdout.startswith("saxpy/UNROLL=4 is the fastest")


def test_the_table_shows_the_peak_of_the_cards_model(warpgauge):
    suite = entry("k", "twice", f'{IN_AND_OUT}\nflops = 5e7\nmath = "bf16"')
    (warpgauge.folder / "suite.toml").write_text(suite)
    # At 1 GHz its 100 SMs do 1,024 operations a cycle each, and an L40's do half.
    for name, shown in [("L40S", "102 TFLOP/s bf16"), ("L40", "51.2 TFLOP/s bf16"), ("L99", "bf16 peak is not known")]:
        gpu = card(name=f'"NVIDIA {name}"', architecture=89, max_clock_mhz=1000)
        assert shown in warpgauge("run", "suite.toml", *QUICK, env=gpu).stdout


def test_each_flaw_costs_only_its_own_row(warpgauge):
    flaws = card(wrong="saxpyILi1E", faults="saxpyILi2E")
    wrong, faulty, good = run_suite(warpgauge, saxpy([1, 2, 4], [128]), *QUICK, env=flaws, status=1).values()
    assert wrong["verification"]["largest_difference"] == pytest.approx(1) and "wrong result" in wrong["error"]
    assert "illegal memory access" in faulty["error"]
    assert ["time" in row for row in (wrong, faulty, good)] == [False, False, True]


def test_what_the_compiler_says_reaches_the_row(warpgauge):
    broken = entry("broken", "flawed", f"{IN_AND_OUT}\ndefines = {{ FLAW = 3 }}")
    tight = entry("tight", "hungry", f'{IN_AND_OUT}\noptions = ["--maxrregcount=32"]')
    rows = run_suite(warpgauge, broken + tight + entry("free", "hungry", IN_AND_OUT), *QUICK, status=1)
    assert "probes.cu(" in rows["broken"]["error"]
    assert rows["tight"]["kernels"][0]["spill_store_bytes"] > 0 == rows["free"]["kernels"][0]["spill_store_bytes"]


def test_compiled_files_run_and_are_checked_against_a_file(warpgauge, tmp_path):
    subprocess.run(["nvcc", "-ptx", "-arch=sm_90", PROBES, "-o", tmp_path / "k.ptx"], check=True)
    subprocess.run(["ptxas", "-arch=sm_90", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin"], check=True)
    numpy.save(tmp_path / "in.npy", numpy.arange(128))
    numpy.save(tmp_path / "out.npy", 2.0 * numpy.arange(128))

    def twice(name, file, expect="out.npy", kernel="twice", more="", **launch):
        arrays = (
            f'{{ type = "f32", count = 128, file = "in.npy" }}, {{ type = "f32", count = 128, expect = "{expect}" }}'
        )
        return entry(name, kernel, f"arguments = [{arrays}]\n{more}", file=file, **launch)

    (tmp_path / "empty.ptx").write_text(".version 8.0\n")
    failures = {
        "differs from in.npy by up to 127": twice("wrong", "k.cubin", expect="in.npy"),
        "no kernel 'twise'": twice("misspelt", "k.ptx", kernel="twise"),
        "already compiled": twice("defined", "k.ptx", more="defines = { A = 1 }"),
        "cannot be launched": twice("large", "k.ptx", block=[1024, 2]),
        "cannot give a block": twice("greedy", "k.ptx", more='shared_memory = "1MiB"'),
        "ptxas fatal: no entry": twice("empty", "empty.ptx"),
    }
    suite = twice("ptx", "k.ptx") + twice("cubin", "k.cubin") + "".join(failures.values())
    ptx, cubin, *failed = run_suite(warpgauge, suite, *QUICK, status=1).values()
    assert all(row["verification"]["passed"] and "compile_ns" not in row for row in (ptx, cubin))
    assert len(failed) == len(failures)
    for reason, row in zip(failures, failed):
        assert reason in row["error"]


def test_a_kernel_that_never_ends_times_out(warpgauge, tmp_path):
    (tmp_path / "k.ptx").write_text(".version 8.0\n.target sm_70\n.address_size 64\n.entry endless() { ret; }\n")
    suite = entry("k", "endless", 'arguments = []\ntimeout = "1s"', file="k.ptx")
    assert run_suite(warpgauge, suite, env=card(hangs="endless"), status=1)["k"]["status"] == "timeout"
