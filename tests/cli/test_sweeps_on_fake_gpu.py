"""Large sweeps from end to end. On the fake GPU, saxpy takes 10 us and 1 us more for each block."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from fake_gpus import card
from kernel_suites import run_suite, spin
from locations import ROOT
from synthetic_suites import rows_in
from waiting import wait_until

pytestmark = pytest.mark.usefixtures("fake_machine")
RUN = ["run", "suite.toml", "--iterations=3", "--warmup-iterations=1"]
# It is the only one of the 150 that has a kernel of its own.
FASTEST = "saxpy/UNROLL=2,blocks=1"


def write_sweep(folder, parameters, constraint="1", file=ROOT / "examples/kernels.cu"):
    (folder / "suite.toml").write_text(f"""[[benchmark]]
name = "saxpy"
file = "{file}"
kernel = "saxpy<UNROLL>"
grid = "blocks"
block = 32
defines = {{ UNROLL = [1, 2] }}
parameters = {{ {parameters} }}
constraints = ["{constraint}"]
arguments = [
  {{ type = "f32", value = 2 }},
  {{ type = "f32", count = "n" }},
  {{ type = "f32", count = "n" }},
  {{ type = "u32", value = "n" }},
]
""")


@pytest.fixture
def sweep_of_150(tmp_path):
    write_sweep(tmp_path, f"n = 4, blocks = {list(range(1, 151))}", "(UNROLL == 2) == (blocks == 1)")


def winners(rows):
    return [name for name, row in rows.items() if row.get("rank", {}).get("place") == 1]


@pytest.mark.usefixtures("sweep_of_150")
def test_150_rivals_stay_on_one_card_and_have_one_winner(warpgauge, tmp_path):
    assert [len(warpgauge.json(*RUN, "--list", f"--shard={i}/3")["benchmarks"]) for i in (1, 2, 3)] == [150, 0, 0]
    warpgauge(*RUN, "--gpus=all", "--out=out")
    rows = rows_in(tmp_path / "out")
    assert len(rows) == 150 and len({row["gpu_uuid"] for row in rows.values()}) == 1
    assert winners(rows) == [FASTEST] and rows["saxpy/UNROLL=1,blocks=20"]["rank"]["place"] == 20


def test_a_sweep_of_several_problems_uses_both_cards(warpgauge, tmp_path):
    write_sweep(tmp_path, "n = [4, 8], blocks = [1, 2]", "UNROLL == 1")
    rows = warpgauge.json(*RUN, "--gpus=all")["benchmarks"]
    places = {(row["workload"]["parameters"]["n"], row["gpu_uuid"]) for row in rows}
    assert len(places) == len({uuid for _, uuid in places}) == 2


@pytest.mark.usefixtures("sweep_of_150")
def test_a_resumed_sweep_redoes_only_what_failed(warpgauge, tmp_path):
    warpgauge(*RUN, "--out=out", env=card(faults="saxpyILi2E"), status=1)
    before = rows_in(tmp_path / "out")
    assert before.pop(FASTEST)["status"] == "failed"
    assert "Keeping 149 " in warpgauge(*RUN, "--out=out", "--resume").stderr
    after = rows_in(tmp_path / "out")
    assert winners(after) == [FASTEST]
    for name, row in before.items():
        assert (after[name]["time"], after[name]["elapsed_ns"]) == (row["time"], row["elapsed_ns"])
        assert after[name]["artifacts"] != after[FASTEST]["artifacts"]


def has_hung(run):
    """A fake card that hangs calls pause()."""
    try:
        workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        return any("pause" in Path(f"/proc/{worker}/wchan").read_text() for worker in workers)
    except OSError:
        return False


def test_ctrl_c_keeps_the_problems_of_a_sweep_that_are_done(warpgauge, tmp_path):
    write_sweep(tmp_path, "n = [4, 8], blocks = [1, 2]", "n == 4 * UNROLL")
    env = {**warpgauge.env, **card(hangs="saxpyILi2E")}
    with subprocess.Popen(warpgauge.command(*RUN, "--out=out"), cwd=tmp_path, env=env) as run:
        try:
            wait_until(lambda: has_hung(run))
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 130
    assert [row["status"] for row in rows_in(tmp_path / "out").values()] == ["ok", "ok", "skipped", "skipped"]
    assert "Keeping 2 " in warpgauge(*RUN, "--out=out", "--resume").stderr


def test_a_hang_that_all_variants_share_is_not_waited_out_for_each(warpgauge, tmp_path):
    os.mkfifo(tmp_path / "never_written.cu")
    write_sweep(tmp_path, f"n = 4, blocks = {list(range(1, 31))}", file="never_written.cu")
    rows = warpgauge.json(*RUN, "--timeout=1s", status=1)["benchmarks"]
    assert [row["status"] for row in rows] == ["timeout"] * 60
    assert sum(row["error"].startswith("not tried alone") for row in rows) == 57


def test_a_long_shared_phase_that_gets_on_is_no_hang(warpgauge, tmp_path):
    # In real time: each of the 60 samples for a tenth of a second.
    del warpgauge.env["LD_PRELOAD"]
    write_sweep(tmp_path, f"n = 4, blocks = {list(range(1, 31))}")
    rows = warpgauge.json("run", "suite.toml", "--timeout=4s", "--max-time=0.1s", "--precision=0.0001%")["benchmarks"]
    assert len({row["rank"]["batch"] for row in rows}) == 1


@pytest.mark.usefixtures("sweep_of_150")
def test_a_race_over_several_workers_has_the_same_winner(warpgauge):
    rows = {row["name"]: row for row in warpgauge.json("run", "suite.toml", "--race")["benchmarks"]}
    assert winners(rows) == [FASTEST]
    assert sum(len(row["time"]["samples_ns"]) < 10 for row in rows.values()) > 135
    # The finalist of another worker is behind this one's losers.
    assert rows["saxpy/UNROLL=1,blocks=20"]["rank"]["place"] < rows["saxpy/UNROLL=1,blocks=51"]["rank"]["place"]


def test_entries_that_name_one_problem_are_ranked_together(warpgauge):
    def entry(name, ns, more='problem = "wait"'):
        return spin(name, ns) + more + "\n"

    quick = "[defaults]\niterations = 12\n"
    rows = run_suite(warpgauge, quick + entry("slow", 90_000) + entry("fast", 30_000) + entry("apart", 10, ""))
    assert [row["rank"]["place"] for row in rows.values()] == [2, 1, 1]
    fast = rows["fast"]["rank"]
    assert fast["baseline"] == "slow" and 2.9 < fast["speedup_low"] < fast["speedup"] < fast["speedup_high"] < 3
    assert "speedup" not in rows["apart"]["rank"]
    for other, complaint in [
        (entry("b", 1, 'problem = "wait"\ncache = "warm"'), "another mode or cache"),
        (entry("b", [1, 2]), "several problems"),
        ('[[benchmark]]\ncommand = ["true"]\nproblem = "wait"', "paces itself"),
    ]:
        (warpgauge.folder / "suite.toml").write_text(entry("a", 1) + other)
        assert complaint in warpgauge("run", "suite.toml", status=2).stderr
