import importlib.metadata
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from json_schemas import validate
from synthetic_results import row, write_run
from synthetic_suites import QUICK, rows_in, write_loop, write_suite
from waiting import wait_until

ON_CPU = ["--device", "cpu", *QUICK]
CPU_PLUGIN = next(file.locate() for file in importlib.metadata.files("xla-cpu-pjrt") if file.suffix == ".so")
ENDLESS = 2_000_000_000


def listed(warpgauge, *options):
    return [entry["name"] for entry in warpgauge.json("run", "suite.toml", "--list", *options)["benchmarks"]]


def test_shards_are_balanced_by_past_durations(warpgauge, tmp_path):
    seconds = {"a": 1, "b": 9, "c": 2, "d": 3, "e": 4}
    write_suite(tmp_path, dict.fromkeys([*seconds, "new"], 1))
    assert [listed(warpgauge, "--shard", f"{index}/2") for index in (1, 2)] == [["a", "c", "e"], ["b", "d", "new"]]
    past = write_run(tmp_path / "past.json", [row(name, 1, elapsed_ns=s * 1e9) for name, s in seconds.items()])
    warpgauge("history", "add", past)
    # "new" counts as the median, 3, which makes 11 seconds on each side.
    for source in past, "warpgauge-history.db":
        shards = [listed(warpgauge, "--shard", f"{index}/2", "--durations", source) for index in (1, 2)]
        assert shards == [["b", "c"], ["a", "d", "e", "new"]]


def test_shards_run_and_merge_even_with_one_empty(warpgauge, tmp_path):
    suite = write_suite(tmp_path, {"a": 10, "b": 10})
    for index in 1, 2, 3:
        validate("results", warpgauge.json("run", suite, *ON_CPU, "--shard", f"{index}/3", "--out", f"parts/{index}"))
    assert "shard 2 of 3 is missing: no result for b" in warpgauge("merge", "parts/1", "parts/3", status=1).stderr
    warpgauge("merge", "parts", "--out", "all")
    rows = rows_in(tmp_path / "all")
    assert list(rows) == ["a", "b"] and all(
        (tmp_path / "all" / r["artifacts"]["xspace"]).is_file() for r in rows.values()
    )


def test_resume_keeps_what_still_holds(warpgauge, tmp_path):
    suite = write_suite(tmp_path, {"kept": 10, "edited": 10, "hangs": ENDLESS, "unreached": 10})
    run = subprocess.Popen(warpgauge.command("run", suite, *ON_CPU, "--out", "out"), cwd=tmp_path, env=warpgauge.env)
    wait_until((tmp_path / "out/hangs").exists)
    run.send_signal(signal.SIGTERM)
    assert run.wait() == 128 + signal.SIGTERM
    before = rows_in(tmp_path / "out")
    write_loop(tmp_path / "1.hlo", 20)
    write_loop(tmp_path / "2.hlo", 10)

    assert "Keeping 1 " in warpgauge("run", suite, *ON_CPU, "--out", "out", "--resume", "--timeout", "1h").stderr
    after = rows_in(tmp_path / "out")
    assert [(name, r["status"]) for name, r in after.items()] == [(name, "ok") for name in before]
    assert after["kept"] == before["kept"] and after["edited"]["workload"] != before["edited"]["workload"]
    warpgauge("run", suite, *ON_CPU, "--out", "out", "--resume", "--filter", "kept", "--seed", "5")
    assert rows_in(tmp_path / "out")["kept"]["time"] != before["kept"]["time"] and len(rows_in(tmp_path / "out")) == 4

    results = json.loads((tmp_path / "out/results.json").read_text())
    results["machine"]["versions"]["plugin_hash"] = "another"
    (tmp_path / "out/results.json").write_text(json.dumps(results))
    refused = warpgauge("run", suite, *ON_CPU, "--out", "out", "--resume", status=2)
    assert "another plugin" in refused.stderr


@pytest.fixture
def two_gpus(warpgauge, fake_gpu):
    """The shards use the CPU's plugin."""
    warpgauge.env.update(LD_LIBRARY_PATH=str(fake_gpu), CUDA_VISIBLE_DEVICES="GPU-0,GPU-1")
    return ["--plugin", CPU_PLUGIN, *QUICK, "--out", "out", "--gpus"]


def test_one_shard_on_each_gpu(warpgauge, tmp_path, two_gpus):
    suite = write_suite(tmp_path, {"a": 10, "b": 10, "c": ENDLESS, "d": ENDLESS})
    command = warpgauge.command("run", suite, *two_gpus, "all")
    run = subprocess.Popen(command, cwd=tmp_path, env=warpgauge.env, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: (tmp_path / "out/shard-1/c").exists() and (tmp_path / "out/shard-2/d").exists())
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    environments = [Path(f"/proc/{child}/environ").read_text().split("\0") for child in children]
    run.send_signal(signal.SIGTERM)
    assert "shard 2 of 2 did not finish: no result for d" in run.communicate()[1]
    seen = sorted(entry for environment in environments for entry in environment if entry.startswith("CUDA_VISIBLE"))
    assert seen == ["CUDA_VISIBLE_DEVICES=GPU-0", "CUDA_VISIBLE_DEVICES=GPU-1"]

    before = rows_in(tmp_path / "out")
    write_suite(tmp_path, dict.fromkeys("abcd", 10))
    warpgauge("run", suite, *two_gpus, "1", "--resume")
    after = rows_in(tmp_path / "out")
    assert [r["status"] for r in after.values()] == ["ok"] * 4 and after["b"]["time"] == before["b"]["time"]
    assert "from 0 to 1" in warpgauge("run", suite, *two_gpus, "0,2", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shard", "0/2"], "count from 1"),
        (["--resume"], "Add --out"),
        (["--partition", "p"], "is for --slurm"),
        (["--slurm", "--out", "o", "--shard", "1/2"], "only one of them"),
        (["--slurm", "--out", "o"], "needs sbatch"),
        (["--against", "0.hlo", "--gpus", "all"], "does not go with --gpus"),
        (["--threshold", "1%"], "is for --against"),
    ],
)
def test_bad_usage(warpgauge, tmp_path, options, message):
    assert (
        message in warpgauge("run", write_suite(tmp_path, {"a": 1}), *options, status=2, env={"PATH": "/none"}).stderr
    )


def test_against_another_module(warpgauge, tmp_path):
    write_loop(tmp_path / "old.hlo", 200)
    write_loop(tmp_path / "new.hlo", 4000)
    result = warpgauge.json(
        "run", "new.hlo", "--against", "old.hlo", *ON_CPU, "--processes", "3", "--out", "o", status=None
    )
    (change,) = validate("compare", result)["benchmarks"]
    assert (change["name"], change["noise_basis"]) == ("new", "interleaved") and change["ratio"] > 2
    assert [len(rows_in(tmp_path / side)["new"]["time"]["process_medians_ns"]) for side in ("o", "o/against")] == [3, 3]
    assert warpgauge.json("compare", "o/against", "o", status=None)["benchmarks"] == [change]


def test_against_flags_and_plugins_take_turns(warpgauge, tmp_path):
    write_loop(tmp_path / "m.hlo", 10)
    (tmp_path / "other.so").symlink_to(CPU_PLUGIN)
    flag = "--xla_cpu_enable_fast_math=true"
    options = ["--against", "other.so", f"--against={flag}", *ON_CPU, "--processes", "3", "--json", "--out", "o"]
    run = subprocess.Popen(
        warpgauge.command("run", "m.hlo", *options), cwd=tmp_path, env=warpgauge.env, stdout=subprocess.PIPE
    )
    # A worker's log tells its side.
    workers = {}
    while run.poll() is None:
        try:
            for child in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
                log = os.readlink(f"/proc/{child}/fd/2")
                if log.endswith("xla.log"):
                    workers[child] = "old" if "/o/against/" in log else "new"
        except OSError:
            continue
        time.sleep(0.002)
    assert list(workers.values()) == ["old", "new", "new", "old", "old", "new"]
    result = json.loads(run.communicate()[0])
    assert flag in json.dumps(result["benchmarks"][0]["differences"])
    assert "plugin" in [difference["what"] for difference in result["differences"]]


def test_an_empty_baseline_drops_the_command_lines_flags(warpgauge, tmp_path):
    write_loop(tmp_path / "m.hlo", 10)
    own, tried = "--xla_disable_hlo_passes=cse", "--xla_disable_hlo_passes=fusion"
    (tmp_path / "s.toml").write_text(f'[[benchmark]]\nname = "m"\nfile = "m.hlo"\nxla_flags = "{own}"\n')
    run = ["run", "s.toml", *ON_CPU, "--processes=1"]
    result = warpgauge(*run, tried, "--against=", "--out=o", status=None)
    new, old = (rows_in(tmp_path / side)["m"]["workload"]["parameters"]["xla_flags"] for side in ("o", "o/against"))
    assert (own in old, tried in old, own in new, tried in new) == (True, False, True, True)
    assert f"Old: without {tried}" in result.stdout and "both sides" not in result.stderr
    for baseline in "./s.toml", "--xla_disable_hlo_passes=":
        assert "both sides are the same" in warpgauge(*run, tried, f"--against={baseline}", status=None).stderr
    assert "but there are none" in warpgauge(*run, "--against=", status=2).stderr
    for results in "o", "o/results.json":
        assert "holds results" in warpgauge(*run, "--against", results, status=2).stderr


@pytest.mark.parametrize(("words", "whose"), [(["{}", "--against="], "m"), (["--against={}"], "the baseline of m")])
def test_a_comparison_keeps_the_notes_of_both_sides(warpgauge, tmp_path, words, whose):
    write_loop(tmp_path / "m.hlo", 10)
    words = [word.format("--xla_disable_hlo_passes=fusoin") for word in words]
    result = warpgauge("run", "m.hlo", *words, *ON_CPU, "--processes=1", "--json", status=None)
    assert f"Note on {whose}: --xla_disable_hlo_passes names 'fusoin'" in result.stderr
    validate("compare", json.loads(result.stdout))


def test_sides_that_cannot_be_paired_are_counted(warpgauge, tmp_path):
    for name in "abc":
        write_loop(tmp_path / f"{name}.hlo", 10)
    error = warpgauge("run", "a.hlo", "--against=b.hlo", "--against=c.hlo", *ON_CPU, status=2).stderr
    assert "the baseline's 2 benchmarks cannot be paired with your 1" in error


def test_a_failing_baseline_is_a_finding(warpgauge, tmp_path):
    write_loop(tmp_path / "m.hlo", 10)
    result = warpgauge("run", "m.hlo", "--against=--xla_no_such_flag=1", *ON_CPU, "--processes", "1", status=1)
    assert "the baseline of m failed" in result.stderr
