"""Folding and the spill join inside `trace`, on the fake driver."""

import re

import pytest
from fake_gpus import PROGRAM
from synthetic_results import row, write_run
from test_digest import spill

WARNED = ["_Z6greedyPf", "winner", "loser", "unused"]
# NAME:NANOSECONDS:COUNT:LOCAL_BYTES. Between two of the autotuner's own kernels run its candidates.
CHECK = "launch:redzone_checker:10:1:0"
AUTOTUNING = f"transfer:90000 {CHECK} launch:winner:9000:2:64 launch:loser:9000:2:64 {CHECK}"
STEPS = "launch:_Z6greedyPf:300:10:432 launch:winner:500:10:0 launch:twin:100:10:0 launch:prebuilt:100:10:16"


def trace(warpgauge, actions, *options):
    if not PROGRAM.exists():
        pytest.skip("needs the test programs (make test-programs)")
    warnings = "".join(spill(name) + "\n" for name in WARNED)
    command = ["sh", "-c", 'printf %s "$0" >&2; exec "$@"', warnings, PROGRAM, "init", *actions.split()]
    return warpgauge("trace", *options, "--", *command, env={"LD_LIBRARY_PATH": str(PROGRAM.parent)})


def test_trace_folds_warnings_and_ends_with_the_joined_table(warpgauge, tmp_path):
    result = trace(warpgauge, f"{AUTOTUNING} {STEPS}", "--raw", "raw.log")
    assert "ptxas" not in result.stdout + result.stderr
    assert result.stdout.rpartition("\n\n")[2].startswith("Register spills: 4 messages about 4 kernels, 2 of which ran")
    summary = result.stdout[result.stdout.index("Local memory: 1 kernel") :]
    for pattern in (
        r"greedy\(float\*\) .* 10 +30% +spills: 432 bytes",
        r"winner .* 10 +50% +ran without spilling",
        r"loser .* ran only while XLA was autotuning",
        r"unused .* never ran",
        r"Start with greedy",
        r"prebuilt +16 +10 +10%",
    ):
        assert re.search(pattern, summary), summary
    assert "twin" not in summary

    again = warpgauge("digest", "--summary", "raw.log", "--trace", "warpgauge-trace")
    assert again.stdout == summary


def test_recording_the_autotuning_too_changes_no_figure(warpgauge):
    def rows_that_ran(actions):
        text = trace(warpgauge, actions).stdout.partition("Register spills")[2]
        return [line.split() for line in text.splitlines() if "%" in line]

    assert rows_that_ran(f"{AUTOTUNING} {STEPS}") == rows_that_ran(STEPS) != []


def test_an_explained_run_prices_the_variant_that_ran(warpgauge, tmp_path):
    def variant(local_bytes, spill_ns):
        figures = {"total_ns": 1000, "spill_ns": spill_ns, "local_memory_bytes": local_bytes}
        return {"name": "greedy(float*)", "code": {"local_in_loops": 3}, **figures}

    write_run(tmp_path / "plain.json", [row("k", 1000)])
    explanation = {"kernels": [variant(432, 400), variant(64, 10)]}
    write_run(tmp_path / "explained.json", [row("k", 1000, explanation=explanation)])
    traced = trace(warpgauge, STEPS, "--raw=raw.log", "--spill-costs=explained.json")
    digest = ["digest", "--summary", "raw.log", "--trace=warpgauge-trace"]
    for shown in traced.stdout, warpgauge(*digest, "--spill-costs=explained.json").stdout:
        # 40% of ten launches of 300 ns, in a trace of 10 us.
        assert "spills 432 bytes in a loop: costs about 1.2 us" in shown and "12% of device time" in shown
    assert "explains no kernel" in warpgauge(*digest, "--spill-costs=plain.json", status=2).stderr
