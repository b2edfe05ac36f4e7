"""Diffs, reproducers and bisection on a real GPU."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harmless_flags import among_harmless
from locations import ROOT
from plugin_builds import write_builds

pytestmark = pytest.mark.gpu

QUICK = ("--device", "gpu", "--max-time", "0.1s")
UPDATE = ROOT / "examples/sgd_update.hlo"
UNFUSED = "--xla_disable_hlo_passes=priority-fusion"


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
    flags = among_harmless([UNFUSED], seed=1)
    found = warpgauge.json("bisect", UPDATE, *QUICK, f"--flags={flags}", status=1)
    print(json.dumps(found, indent=1))
    assert found["culprits"] == [UNFUSED] and len(found["trials"]) <= 12
    assert found["slowdowns"][0]["module"]["changes"][0]["kind"] == "split"


def test_32_harmless_flags(warpgauge):
    result = warpgauge("bisect", UPDATE, *QUICK, f"--flags={among_harmless([], seed=1)}")
    print(result.stdout, result.stderr)
    assert result.stdout.startswith("No culprit: no slowdown reaches")


def test_the_first_slow_plugin(warpgauge):
    [plugin] = [check for check in warpgauge.json("doctor")["checks"] if check["name"] == "GPU plugin"]
    builds = write_builds(warpgauge.folder, plugin["detail"].split()[-1], UNFUSED, first_slow=2, count=3)
    assert warpgauge.json("bisect", UPDATE, *QUICK, "--plugins", *builds, status=1)["culprits"] == ["2.so"]


def test_sets_of_flags_are_ranked(warpgauge):
    results = warpgauge.json("run", UPDATE, *QUICK, "--processes=2", "--variants=", f"--variants=unfused={UNFUSED}")
    plain, unfused = (row["rank"] for row in results["benchmarks"])
    # Three kernels move twice the bytes of one.
    assert (plain["place"], unfused["place"]) == (1, 2) and unfused["speedup"] < 0.7
