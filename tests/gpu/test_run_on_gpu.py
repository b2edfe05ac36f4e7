"""HLO through the CUDA plugin."""

import json

import pytest
from locations import ROOT

pytestmark = pytest.mark.gpu
EXAMPLES = ROOT / "examples"


@pytest.mark.shares_gpu
def test_the_small_examples_compute_the_right_values(warpgauge):
    from expected_outputs import check_example

    result = warpgauge("run", EXAMPLES / "suite.toml", "--filter", "small", "--out", "out", "--save-arrays")
    assert "Running on the GPU" in result.stderr
    rows = json.loads((warpgauge.folder / "out/results.json").read_text())["benchmarks"]
    assert len(rows) == 5
    for row in rows:
        # A GPU multiplies f32 as tf32 unless the module says otherwise.
        check_example(row["name"], warpgauge.folder / "out" / row["name"], tolerance=2e-2)
        time = row["time"]
        assert time["median_ns"] <= time["span_ns"] + time["timer_step_ns"]
        assert time["median_ns"] < time["wall_ns"]
        traced = warpgauge.json("stats", warpgauge.folder / "out" / row["artifacts"]["xspace"])
        timed_kernels = [kernel for kernel in row["kernels"] if kernel["grid"]]
        assert traced["total"]["kernel_count"] == sum(kernel["count"] for kernel in timed_kernels)
    donating = next(row for row in rows if row["name"] == "sgd_update")
    assert len(donating["kernels"]) == 1, "restoring the donated input must stay out of the time"


@pytest.mark.shares_gpu
def test_xlas_own_test_module_runs(warpgauge, corpus):
    row = warpgauge.json("run", corpus / "hlo/public/gpu_hlo_pass.hlo", "--cache", "cold", "--processes", 2)[
        "benchmarks"
    ][0]
    print(row["time"]["process_medians_ns"], row["trust"])
    assert (row["device"], row["cost"]["flops"], row["time"]["interval_basis"]) == ("gpu", 4194304, "processes")


@pytest.mark.shares_gpu
def test_a_module_that_does_no_device_work_is_an_error(warpgauge):
    module = "HloModule m, input_output_alias={ {}: (0, {}) }\nENTRY e { ROOT p = f32[8] parameter(0) }"
    (warpgauge.folder / "nothing.hlo").write_text(module)
    assert "CUPTI recorded no kernel" in warpgauge("run", "nothing.hlo", status=1).stdout
