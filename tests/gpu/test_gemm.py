"""Every provider, type and layout gives the right product."""

import csv

import pytest

pytestmark = [pytest.mark.gpu, pytest.mark.shares_gpu]
QUICK = ["--iterations=10", "--warmup-iterations=1"]
SMALL = ["--m=272", "--n=144", "--k=528"]


def check_all_pass(results, count):
    rows = results["benchmarks"]
    assert [(row["name"], row.get("error")) for row in rows if row["status"] != "ok"] == []
    assert len(rows) == count
    assert all(row["verification"]["passed"] for row in rows)
    print({row["name"]: round(row["verification"]["tolerance_used"], 3) for row in rows})
    return rows


def needs_cutlass(warpgauge):
    checks = {check["name"]: check for check in warpgauge.json("doctor")["checks"]}
    if not (checks["CUTLASS"]["found"] and checks["nvcc"]["found"]):
        pytest.skip("needs nvcc and CUTLASS's headers")


def test_cublas_in_every_type(warpgauge):
    results = warpgauge.json("gemm", *SMALL, "--A=f32,tf32,f64,f16,bf16,fp8,s8", "--beta=0,2", *QUICK, status=None)
    rows = check_all_pass(results, 14)
    assert all("workspace_bytes=" in row["algorithm"] for row in rows)
    errors = {row["workload"]["parameters"]["A"]: row["verification"]["largest_difference"] for row in rows}
    assert errors["f32:column"] < 1e-4 < errors["tf32:column"]


def test_cublas_in_every_layout_with_batches(warpgauge):
    layouts = ["--A=f16:row,f16:column", "--B=*:row,*:column", "--C=*:row,*:column"]
    check_all_pass(warpgauge.json("gemm", *SMALL, *layouts, "--batch_count=3", "--alpha=0.5", *QUICK, status=None), 8)


def test_cublas_splits_k(warpgauge):
    split = ["--split_k_slices=4", "--split_k_mode=serial,parallel"]
    rows = check_all_pass(warpgauge.json("gemm", "--m=256", "--n=256", "--k=4096", *split, *QUICK, status=None), 2)
    assert all("split_k=4" in row["algorithm"] for row in rows)


def test_cutlass_in_every_family(warpgauge):
    needs_cutlass(warpgauge)
    kernels = [
        "simt_dgemm_64x64_8x5_tt",
        "d884gemm_64x64_16x4_nt",
        "s1688gemm_tf32_128x64_16x6_tn_align4",
        "s1688tf32gemm_128x64_16x6_nn_align1",
        "bf16_s16816gemm_bf16_128x128_32x3_nt_align8",
        "i16832gemm_s8_128x128_64x5_tn",
    ]
    if warpgauge.json("doctor")["machine"]["gpus"][0]["compute_capability"] == "9.0":
        kernels += [
            "gemm_f16_f16_f32_f16_f16_64x256x64_1x2x1_0_ntn_align8_warpspecialized_pingpong_epi_tma",
            "gemm_e4m3_e4m3_f32_bf16_bf16_128x128x128_2x1x1_0_tnn_align16_warpspecialized_cooperative_epi_tma",
            "gemm_e4m3_e5m2_f32_f32_f32_64x128x128_2x1x1_0_tnn_align16_warpspecialized_fp8_fastaccum_epi_nosmem",
            "gemm_tf32_tf32_f32_f32_f32_128x128x32_2x1x1_0_tnn_align4_warpspecialized_cooperative_epi_nosmem",
            "gemm_s8_s8_s32_s32_s32_128x128x128_2x1x1_0_tnn_align16_warpspecialized_pingpong_epi_tma",
        ]
    flags = [*SMALL, f"--kernels={','.join(kernels)}", "--beta=2", "--batch_count=1,2", *QUICK]
    check_all_pass(warpgauge.json("gemm", *flags, status=None), 2 * len(kernels))
    check_all_pass(warpgauge.json("gemm", *flags, "--C=*:row", status=None), 2 * len(kernels))


def test_cutlass_splits_k(warpgauge):
    needs_cutlass(warpgauge)
    flags = [*SMALL, "--beta=1", "--split_k_slices=3,40", *QUICK]
    kernels = "--kernels=simt_sgemm_64x64_8x5_nn,tensorop_s16816gemm_f16_64x64_32x10_tn_align8"
    check_all_pass(warpgauge.json("gemm", *flags, kernels, "--split_k_mode=serial,parallel", status=None), 8)


def test_the_cutlass_profilers_command_line(warpgauge):
    needs_cutlass(warpgauge)
    line = (
        "--operation=Gemm --m=1024 --n=1024 --k=2048 --kernels=cutlass_simt*nn --profiling-iterations=200 "
        "--dist=uniform,min:5,max:100,scale:2 --warmup-iterations=10 --alpha=1 --beta=0 --accum=f32 "
        "--save-workspace=always"
    )
    print(warpgauge("gemm", *line.split(), "--output=sweep.csv").stdout)
    with open(warpgauge.folder / "sweep.gemm.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 17
    for row in rows:
        assert (row["Disposition"], row["samples"]) == ("passed", "200")
        assert (row["Bytes"], row["Flops"], row["Flops/Byte"]) == ("20971520", "4297064448", "204")
        busy_ns = 1e6 * float(row["Runtime"]) - float(row["write_back_ns"] or 0)
        assert float(row["ci_low_ns"]) < busy_ns < float(row["ci_high_ns"])
    assert min(rows, key=lambda row: float(row["Runtime"]))["rank"] == "1"

    def tensor(name):
        text = (warpgauge.folder / f"{rows[0]['Operation']}_cutlass_{name}.mat").read_text()
        return [[float(value) for value in line.rstrip(",").split(",")] for line in text.splitlines()]

    a, b, d = tensor("A"), tensor("B"), tensor("D")
    assert all(5 <= value <= 100 and value * 4 == int(value * 4) for value in a[3])
    assert d[3][5] == pytest.approx(sum(value * row[5] for value, row in zip(a[3], b)), rel=1e-5)
