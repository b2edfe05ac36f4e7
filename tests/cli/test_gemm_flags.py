"""What `warpgauge gemm` makes of the CUTLASS profiler's flags. No GPU is needed to list a sweep."""

import pytest
from locations import HAS_GPU


def listed(warpgauge, *flags):
    return [row["name"] for row in warpgauge.json("gemm", "--list", *flags)["benchmarks"]]


def test_ranges_are_crossed_with_the_earliest_flag_fastest(warpgauge):
    names = listed(warpgauge, "--m=64:192:64", "--n", "8,16", "--k=32", "--A=f16:t")
    assert names == [f"cublas_f16_tn/{m}x{n}x32" for n in [8, 16] for m in [64, 128, 192]]
    sizes = [int(name.split("/")[1].split("x")[0]) for name in listed(warpgauge, "--m=rand:64:4096:5:64")]
    assert sizes and all(size % 64 == 0 and 64 <= size <= 4096 for size in sizes)


def test_the_accumulator_selects_among_named_kernels(warpgauge):
    names = listed(warpgauge, "--operation=Gemm", "--kernels=cutlass_simt*nn", "--accum=f32")
    assert names and all("_sgemm_" in name and "_nn_" in name for name in names)


def test_f32_never_selects_tf32(warpgauge):
    assert not any("tensorop" in name for name in listed(warpgauge, "--providers=cutlass", "--A=f32"))


def test_without_names_each_kernel_comes_once_at_the_alignment_that_fits(warpgauge):
    flags = ["--A=f16", "--m=1028", "--cta_m=64", "--cta_n=64", "--cta_k=32"]
    assert listed(warpgauge, *flags) == ["cutlass_tensorop_f16_s16816gemm_f16_64x64_32x10_nn_align4/1028x1024x1024"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--kernels=cutlass_simt*nn,no_such"], "'no_such' matches no CUTLASS kernel"),
        (["--kernels=simt", "--A=f16"], "no CUTLASS kernel"),
        (["--providers=cublas", "--cta_m=128"], "--cta_m: is for CUTLASS"),
        (["--operation=Conv2d"], "cannot be 'Conv2d'"),
        (["--use-cuda-graphs=true"], "no option --use-cuda-graphs"),
        (["--verification-providers=device"], "cannot be 'device'"),
        (["--m=10:1"], "not a whole number or a range"),
        (["--m=0"], "at least 1"),
        (["--m=1:1000", "--n=1:1000"], "more than 100,000"),
        (["--dist=uniform,mn:1"], "Did you mean 'min'?"),
        (["--A=s8", "--alpha=0.5"], "whole number"),
        (["--kernels=h16816gemm*nn_align8", "--m=1001"], "multiples of 8"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(warpgauge, flags, expected):
    assert expected in warpgauge("gemm", "--list", *flags, status=2).stderr


@pytest.mark.skipif(HAS_GPU, reason="a GPU narrows the list to its own kernels")
def test_every_name_is_one_that_cutlass_generates(warpgauge):
    generator = pytest.importorskip("cutlass_library.generator")
    from cutlass_library.manifest import Manifest

    flags = ["--operations=gemm", "--architectures=90a", "--cuda-version=13.0", "--kernels=*"]
    manifest = Manifest(generator.define_parser().parse_args(flags))
    for generate in [generator.GenerateSM50, generator.GenerateSM80, generator.GenerateSM90]:
        generate(manifest, "13.0")
    ours = {name.split("/")[0] for name in listed(warpgauge, "--kernels=cutlass")}
    assert len(ours) > 2000
    assert sorted(ours - set(manifest.operations_by_name))[:20] == []
    assert {name for name in manifest.operations_by_name if "simt_sgemm" in name} <= ours
