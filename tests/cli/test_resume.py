"""Runs that are cut short, suspended or resumed, on the CPU."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from json_schemas import validate
from locations import FIXTURES
from synthetic_suites import QUICK, rows_in, write_loop, write_suite
from waiting import wait_until

ON_CPU = ["--device", "cpu", *QUICK]
ENDLESS = 2_000_000_000


@pytest.fixture
def start(warpgauge):
    """Starts `run` in a process group of its own, as a shell does."""
    runs = []

    def start(*arguments):
        command = warpgauge.command("run", *arguments, *ON_CPU, "--out", "out")
        runs.append(subprocess.Popen(command, cwd=warpgauge.folder, env=warpgauge.env, preexec_fn=os.setpgrp))
        return runs[-1]

    yield start
    for run in runs:
        run.kill()
        run.wait()


def children_of(run):
    return Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("releases/*/half_done")), ids=lambda path: path.parent.name)
def test_a_folder_that_a_release_left_half_done(warpgauge, tmp_path, folder):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    stored = json.loads((tmp_path / "results.json").read_text())
    # The installed plugin may be a later one.
    del stored["machine"]["versions"]["plugin_hash"]
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.json").write_text(json.dumps(stored))
    write_loop(tmp_path / "absent.hlo", 10)
    assert "Keeping 1 " in warpgauge("run", "suite.toml", "--device", "cpu", "--out", "out", "--resume").stderr
    rows = rows_in(tmp_path / "out")
    assert rows["done"]["time"] == stored["benchmarks"][0]["time"] and rows["absent"]["status"] == "ok"


def test_a_mistyped_flag_costs_no_good_row(warpgauge, tmp_path):
    command = ["run", write_suite(tmp_path, {"a": 10, "b": 10}), *ON_CPU, "--out", "out", "--resume"]
    warpgauge(*command)
    before = rows_in(tmp_path / "out")
    assert "a failed, and keeps its earlier row" in warpgauge(*command, "--xla_typo=1", status=1).stderr
    for name, row in rows_in(tmp_path / "out").items():
        assert row["time"] == before[name]["time"] and "earlier attempt's" in row["notes"][-1]
        assert "xspace" in row["artifacts"] and "log" not in row["artifacts"]
        assert (row["trust"]["verdict"], row["trust"]["causes"][-1]["kind"]) == ("untrusted", "outdated")

    # The time of a module that has since been edited is no answer.
    (tmp_path / "1.hlo").write_text("HloModule broken {")
    assert "Keeping 1 " in warpgauge(*command, status=1).stderr
    after = rows_in(tmp_path / "out")
    assert (after["a"]["notes"], after["b"]["status"]) == (before["a"]["notes"], "failed")
    assert after["a"]["trust"] == before["a"]["trust"]


def test_an_interruption_keeps_the_processes_that_finished(warpgauge, tmp_path, start):
    run = start(write_suite(tmp_path, {"a": 10}), "--processes", "1000")
    wait_until((tmp_path / "out/a/xspace.pb").exists)
    workers = set()
    wait_until(lambda: workers.update(children_of(run)) or len(workers) >= 3)
    run.send_signal(signal.SIGINT)
    assert run.wait() == 130
    row = rows_in(tmp_path / "out")["a"]
    done = len(row["time"]["process_medians_ns"])
    assert done >= 2 and f"the run was interrupted after {done} of 1000 processes" in row["notes"]

    resume = ["run", "suite.toml", *ON_CPU, "--out", "out", "--resume", "--processes"]
    assert "Keeping 1 " in warpgauge(*resume, done).stderr
    assert "Keeping" not in warpgauge(*resume, done + 1).stderr


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_doubled_signal_is_one_request(tmp_path, start, number):
    run = start(write_suite(tmp_path, {"stuck": ENDLESS, "unreached": 10}))
    wait_until((tmp_path / "out/stuck/optimized.hlo").exists)
    for _ in range(10):
        run.send_signal(number)
        time.sleep(0.001)
    assert run.wait() == 128 + number and (tmp_path / "out/report.html").is_file()
    assert [row["status"] for row in rows_in(tmp_path / "out").values()] == ["skipped", "skipped"]


def test_ctrl_z_ends_the_worker_and_fg_starts_its_benchmark_again(tmp_path, start):
    run = start(write_suite(tmp_path, {"a": ENDLESS}))
    wait_until((tmp_path / "out/a/optimized.hlo").exists)
    run.send_signal(signal.SIGTSTP)
    wait_until(lambda: state_of(run.pid) == "T")
    assert children_of(run) == []
    write_loop(tmp_path / "0.hlo", 10)
    run.send_signal(signal.SIGCONT)
    assert run.wait() == 0 and rows_in(tmp_path / "out")["a"]["status"] == "ok"


def test_merge_warns_of_shards_with_other_flags_or_an_edited_module(warpgauge, tmp_path):
    def merged_after(index, **env):
        results = warpgauge.json(
            "run", "suite.toml", *ON_CPU, "--shard", f"{index}/2", "--out", f"parts/{index}", env=env
        )
        validate("results", results)
        return warpgauge("merge", "parts", status=None).stderr

    write_suite(tmp_path, {"a": 10, "b": 10})
    merged_after(1)
    assert "warning" not in merged_after(2)
    assert "differ in $XLA_FLAGS" in merged_after(2, XLA_FLAGS="--xla_cpu_enable_fast_math=true")
    write_loop(tmp_path / "0.hlo", 20)
    assert "files of a\n" in merged_after(2)


def test_a_row_outside_the_filter_is_outdated_once_its_module_changes(warpgauge, tmp_path):
    command = ["run", write_suite(tmp_path, {"first": 10, "second": 10}), *ON_CPU, "--out", "out", "--resume"]
    warpgauge(*command)
    write_loop(tmp_path / "1.hlo", 20)
    for _ in range(2):
        warpgauge(*command, "--filter", "first")
        kinds = {
            name: [cause["kind"] for cause in row["trust"]["causes"]] for name, row in rows_in(tmp_path / "out").items()
        }
        assert (kinds["first"].count("outdated"), kinds["second"].count("outdated")) == (0, 1)
