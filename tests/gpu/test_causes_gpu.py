"""Diffs, reproducers and bisection on a real GPU."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harmless_flags import among_harmless
from locations import ROOT

pytestmark = pytest.mark.gpu

QUICK = ("--device", "gpu", "--max-time", "0.1s")


def test_two_compilations_of_gpt2_and_its_five_costliest_instructions(warpgauge):
    def run(out):
        warpgauge("run", ROOT / "examples/gpt2_train.hlo.gz", *QUICK, "--out", out)

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, ["a", "b"]))
    print(warpgauge("compare", "a", "b", status=None).stdout)
    assert warpgauge.json("compare", "a", "b", status=None)["benchmarks"][0]["module"]["structural_change_count"] == 0
    # Two files do not say that the program and the compiler were the same.
    files = warpgauge.json("cost", "a/gpt2_train/optimized.hlo", "b/gpt2_train/optimized.hlo")["diff"]
    assert all("autotuning" in change["causes"] for change in files["changes"])

    reproducers = warpgauge.json("extract", "b", "--top", 5, "--time")["reproducers"]
    print(json.dumps(reproducers, indent=1))
    close = [each for each in reproducers if each["alone_ns"] == pytest.approx(each["in_module_ns"], rel=0.1)]
    assert len(reproducers) == 5 and len(close) >= 3
    guessed = [each for each in reproducers if each not in close and each["reasons"][0].startswith("suspected")]
    assert len(guessed) <= 1


def test_one_harmful_flag_among_32(warpgauge):
    harmful = "--xla_disable_hlo_passes=priority-fusion"
    flags = among_harmless([harmful], seed=1)
    found = warpgauge.json("bisect", ROOT / "examples/sgd_update.hlo", *QUICK, f"--flags={flags}", status=1)
    print(json.dumps(found, indent=1))
    assert found["culprits"] == [harmful] and len(found["trials"]) <= 12
    assert found["slowdowns"][0]["module"]["changes"][0]["kind"] == "split"


def test_32_harmless_flags(warpgauge):
    result = warpgauge("bisect", ROOT / "examples/sgd_update.hlo", *QUICK, f"--flags={among_harmless([], seed=1)}")
    print(result.stdout, result.stderr)
    assert result.stdout.startswith("No culprit: no slowdown reaches")
