"""`gemm` from end to end. tests/support/fake_gpu/product.hpp gives the times that are expected here."""

import csv

import pytest
from fake_gpus import card
from gpu.test_driver_gpu import test_a_list_that_names_no_card_is_blamed  # noqa: F401
from gpu.test_gemm import test_cublas_in_every_type, test_cublas_splits_k  # noqa: F401
from json_schemas import validate
from kernel_suites import causes

pytestmark = pytest.mark.usefixtures("fake_machine")
PROBLEM = ["--m=48", "--n=32", "--k=512"]
QUICK = ["--iterations=12", "--warmup-iterations=1"]
# 100 SMs at 2 GHz, each with Hopper's 256 operations of f32 in a cycle.
PEAK_FLOPS_PER_S = 100 * 2e9 * 256


def cycles(slices=1, tile=128):
    return 5000 * slices + 48 * 32 * 512 // (tile * slices)


@pytest.fixture
def gemm(warpgauge):
    def run(*flags, status=0, **parameters):
        results = warpgauge.json("gemm", *PROBLEM, *flags, status=status, env=card(**{"ripple": 0, **parameters}))
        return validate("results", results)["benchmarks"]

    return run


@pytest.fixture
def cutlass(warpgauge, tmp_path):
    """The fake nvcc reads no header."""
    (tmp_path / "include/cutlass").mkdir(parents=True)
    (tmp_path / "include/cutlass/cutlass.h").touch()
    warpgauge.env["CUTLASS_DIR"] = str(tmp_path)


def test_a_sweep_is_checked_timed_ranked_and_written_as_the_profilers_csv(gemm, tmp_path):
    rows = gemm("--split_k_slices=4,1,2,16", "--output=sweep.csv", *QUICK)
    by_slices = {int(row["workload"]["parameters"]["split_k_slices"]): row for row in rows}
    assert by_slices[16]["status"] == "skipped" and "with this split" in by_slices[16]["error"]
    for place, slices in enumerate([1, 2, 4], 1):
        row = by_slices[slices]
        assert row["time"]["samples_ns"] == [cycles(slices)] * 12
        assert (row["rank"]["place"], row["verification"]["passed"], causes(row)) == (place, True, [])
        launches = {each["role"]: each["count"] for each in row["launches"] if each["library"] == "cuBLAS"}
        assert launches == {"verification": 1, "warm-up": 1, "timed": 12}

    with open(tmp_path / "sweep.gemm.csv") as file:
        lines = {int(line["split_k_slices"]): line for line in csv.DictReader(file)}
    flops, size = 2 * 48 * 32 * (512 + 1), 4 * (48 * 512 + 512 * 32 + 48 * 32)
    assert (lines[2]["Flops"], lines[2]["Bytes"], lines[2]["rank"]) == (str(flops), str(size), "2")
    assert float(lines[2]["Runtime"]) == pytest.approx(cycles(2) / 1e6)
    assert float(lines[2]["GFLOPs"]) == pytest.approx(flops / cycles(2), rel=1e-5)
    assert [lines[slices]["Disposition"] for slices in (1, 16)] == ["passed", "not_supported"]
    assert by_slices[1]["roof"] == {
        "peak_flops_per_s": PEAK_FLOPS_PER_S,
        "peak_bytes_per_s": 2e12,
        "bound": "memory",
        "share": pytest.approx(size / 2000 / cycles()),
    }


def test_every_layout_with_batches_and_scalars(gemm):
    layouts = ["--A=f16:row,f16:column", "--B=*:row,*:column", "--C=*:row,*:column"]
    rows = gemm(*layouts, "--batch_count=3", "--alpha=0.5", "--beta=-2", *QUICK)
    assert [row["verification"]["passed"] for row in rows] == [True] * 8


def test_a_wrong_candidate_is_saved_and_neither_timed_nor_ranked(gemm, tmp_path):
    good, bad = gemm("--split_k_slices=1,2", "--save-workspace=incorrect", *QUICK, status=1, wrong="split2")
    assert (good["status"], bad["status"]) == ("ok", "failed") and "wrong result" in bad["error"]
    assert bad["verification"]["largest_difference"] == pytest.approx(8, rel=1e-5)
    assert "time" not in bad and "rank" not in bad

    def tensor(name):
        (path,) = tmp_path.glob(f"*_{name}.mat")
        return [[float(value) for value in line.rstrip(",").split(",")] for line in path.read_text().splitlines()]

    last = sum(value * row[-1] for value, row in zip(tensor("A")[-1], tensor("B")))
    assert (tensor("Reference")[-1][-1], tensor("D")[-1][-1]) == pytest.approx((last, last + 8), abs=1e-3)
    assert "verification" not in gemm("--verification-enabled=false", *QUICK, wrong="split")[0]


def test_a_fault_costs_only_its_own_row(gemm):
    rows = gemm("--split_k_slices=1,2,4", *QUICK, status=1, faults="split2")
    assert [row["status"] for row in rows] == ["ok", "failed", "ok"] and "illegal memory access" in rows[1]["error"]
    assert [rows[i]["time"]["median_ns"] for i in (0, 2)] == pytest.approx([cycles(1), cycles(4)], abs=1)


def test_what_cannot_run_says_why(gemm):
    assert "no room for" in gemm(status=1, memory_bytes=50_000)[0]["error"]
    assert "need A by rows" in gemm("--A=s8:column", status=None)[0]["error"]


def test_left_to_itself_it_finds_the_time_and_the_clock_through_a_ripple(gemm):
    # At so low a clock, the seconds of a sustained run hold few launches.
    burst, sustained = gemm("--mode=both", ripple=0.003, clocks="20:1")
    for row in burst, sustained:
        time = row["time"]
        assert time["ci_low_ns"] < cycles() * 50 < time["ci_high_ns"] and causes(row) == []
        assert (time["cycles"], time["clock_mhz"]) == pytest.approx((cycles(), 20), rel=0.003)
    assert max(burst["time"]["samples_ns"]) / min(burst["time"]["samples_ns"]) == pytest.approx(1.006, abs=0.001)
    assert (burst["experiment"]["gated"], sustained["experiment"]["mode"]) == (True, "sustained")
    assert sustained["power"]["mean_w"] == pytest.approx(300) and "power" not in burst


def test_each_sample_has_the_clock_of_its_state(gemm):
    time = gemm("--iterations=100", "--warmup-iterations=0", clocks="500:0.003,1000:0.001")[0]["time"]
    assert set(time["samples_ns"]) == {cycles(), 2 * cycles()}
    assert time["cycles"] == pytest.approx(cycles(), rel=0.001)


@pytest.mark.parametrize(
    ("parameters", "timer", "found"),
    [
        ({"step_ns": 1024}, "cupti", ["timer_resolution"]),
        ({"stolen": 0.5}, "cupti", ["other_process"]),
        ({"cupti": "unsupported"}, "events", ["timer_resolution", "event_timer"]),
    ],
)
def test_the_cards_flaws_are_named(gemm, parameters, timer, found):
    (row,) = gemm("--iterations=200", **parameters)
    assert (row["experiment"]["timer"], causes(row)) == (timer, found)
    assert row["time"]["ci_low_ns"] < cycles() < row["time"]["ci_high_ns"]


def test_cutlass_kernels_are_compiled_once_and_ranked_with_cublas(warpgauge, gemm, cutlass):
    kernels = ["simt_sgemm_256x128_8x5_nn", "simt_sgemm_64x64_8x5_nn", "simt_sgemm_32x128_8x5_nn"]
    flags = [f"--kernels={','.join(kernels)}", "--providers=cublas,cutlass", *QUICK]

    def outcome():
        rows = gemm(*flags, status=None)
        return {row["name"].split("_8x5")[0].split("/")[0]: row for row in rows}

    warpgauge.env["FAKE_NVCC_REFUSES"] = "sgemm_32x128"
    rows = outcome()
    assert "nvcc cannot compile it" in rows.pop("cutlass_simt_sgemm_32x128")["error"]
    assert {name: (row["rank"]["place"], row["time"]["samples_ns"][0]) for name, row in rows.items()} == {
        "cutlass_simt_sgemm_256x128": (1, cycles(tile=256)),
        "cublas_f32_nn": (2, cycles()),
        "cutlass_simt_sgemm_64x64": (3, cycles(tile=64)),
    }
    warpgauge.env["FAKE_NVCC_REFUSES"] = "sgemm_64x64"
    assert [row["verification"]["passed"] for row in outcome().values()] == [True] * 4


def test_cutlass_is_given_each_type_and_layout(gemm, cutlass):
    kernels = [
        "d884gemm_64x64_16x4_nt",
        "s1688tf32gemm_128x64_16x6_nn_align1",
        "i16832gemm_s8_128x128_64x5_tn",
        "gemm_f16_f16_f32_f16_f16_64x256x64_1x2x1_0_ntn_align8_warpspecialized_pingpong_epi_tma",
        "gemm_e4m3_e5m2_f32_f32_f32_64x128x128_2x1x1_0_tnn_align16_warpspecialized_fp8_fastaccum_epi_nosmem",
    ]
    rows = gemm(f"--kernels={','.join(kernels)}", "--beta=2", "--batch_count=2", "--C=*:row,*:column", *QUICK)
    assert [row["verification"]["passed"] for row in rows] == [True] * 10


def test_the_profilers_own_spellings_run(gemm, cutlass):
    flags = ["--opcode-class=tensorop", "--threadblock-shape::m=256", "--cta_n=128", "--stages=3", "--inst_k=16"]
    rows = gemm(*flags, "--accumulator-type=f16", "--epilogue::beta=2", "--verbose=false", *QUICK)
    assert [(row["status"], row["verification"]["passed"]) for row in rows] == [("ok", True)] * 2
    assert {(row["workload"]["parameters"]["A"], row["workload"]["parameters"]["beta"]) for row in rows} == {
        ("f16:column", "2")
    }


def test_device_counts_the_visible_gpus(warpgauge):
    def measured_on(*flags, visible):
        results = warpgauge.json("gemm", *PROBLEM, *QUICK, *flags, env={"CUDA_VISIBLE_DEVICES": visible})
        return results["benchmarks"][0]["gpu_uuid"]

    assert measured_on("--device=1", visible="0,1") == measured_on(visible="1") != measured_on(visible="0,1")
    assert "past the end" in warpgauge("gemm", "--device=1", env={"CUDA_VISIBLE_DEVICES": "1"}, status=2).stderr


@pytest.mark.parametrize("mode, limit", [("burst", "--require-trusted"), ("sustained", "--max-time=0.3s")])
def test_a_race_of_cublas_algorithms_times_only_the_best_in_full(gemm, mode, limit):
    rows = gemm("--algorithms=4", "--race", f"--mode={mode}", limit, launch_ns=100)
    assert [row["status"] for row in rows] == ["ok", "ok", "ok", "skipped"] and "fewer algorithms" in rows[3]["error"]
    assert [row["time"]["median_ns"] for row in rows[:3]] == [cycles(tile=tile) for tile in [128, 256, 64]]
    assert [(row["rank"]["place"], "lost_race" in causes(row)) for row in rows[:3]] == [
        (2, True),
        (1, False),
        (3, True),
    ]
    assert {row["experiment"]["mode"] for row in rows[:3]} == {mode}
