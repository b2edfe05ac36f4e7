"""Bad input gets one clear message, and a fault costs only its own row."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from locations import BINARY, FIXTURES, HAS_GPU, ROOT

QUICK = ["--device", "cpu", "--iterations", "3", "--warmup-iterations", "0"]
GOOD = f'[[benchmark]]\nfile = "{ROOT}/examples/sgd_update.hlo"\n'
ENDLESS = f'[[benchmark]]\nname = "endless"\nfile = "{FIXTURES}/run/counts_to_its_input.hlo"\nfill = 1e15\n'
BROKEN = "HloModule m\nENTRY e {\n  a = f32[4] parameter(0)\n  ROOT b = f32[4] negate(a\n}\n"
KERNEL = '[[benchmark]]\nfile = "k.cu"\nkernel = "k"\nblock = 32\n'


def refusal(warpgauge, *arguments, **options):
    result = warpgauge(*arguments, status=2, **options)
    assert result.stdout == ""
    assert result.stderr.count("error:") == 1
    assert len(result.stderr.splitlines()) > 1, "a remedy or the offending line follows the message"
    return result.stderr


def test_a_syntax_error_and_a_missing_file(warpgauge):
    (warpgauge.folder / "bad.hlo").write_text(BROKEN)
    assert "bad.hlo:5:1:" in refusal(warpgauge, "run", "bad.hlo")
    assert "absent.hlo: No such file" in refusal(warpgauge, "run", "absent.hlo")


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        (GOOD + "timeuot = 1", ["s.toml:3:1: unknown key 'timeuot'", "Did you mean 'timeout'?"]),
        (GOOD + 'timeout = "soon"', ["s.toml:3:11:", "90s"]),
        (GOOD + 'mode = "brust"', ["Did you mean 'burst'?"]),
        (GOOD + 'fill = "uniform,low:1"', ["has no 'low'"]),
        (GOOD + GOOD, ["s.toml:3:1: a second benchmark is named 'sgd_update'"]),
        ("[[benchmarks]]\nfile = 'a'", ["Did you mean 'benchmark'?"]),
        ("[[benchmark]]\nfile = a.hlo", ["s.toml:2:8:", "quotes"]),
        ("[[benchmark]]\n[*fill]\n", ["s.toml:2:2:"]),
        ("version = 2\n" + GOOD, ["Upgrade"]),
        (KERNEL + 'parameters = { n = 100 }\ngrid = "n / 32"', ["s.toml:6:8: this is 3.125", "ceil_div"]),
        (KERNEL + 'parameters = { size = 1 }\ngrid = "sise"', ["Did you mean 'size'?"]),
        ("[[benchmark]]\ngemm = { m = 64, A = 'f17' }", ["s.toml:2:22: A: 'f17' is not a type"]),
    ],
)
def test_a_bad_suite(warpgauge, suite, expected):
    (warpgauge.folder / "s.toml").write_text(suite)
    message = refusal(warpgauge, "run", "s.toml")
    assert all(part in message for part in expected), message


def test_no_plugin_and_a_file_that_is_none(warpgauge):
    alone = warpgauge.folder / "bin/warpgauge"
    alone.parent.mkdir()
    shutil.copy(BINARY, alone)
    module = ROOT / "examples/loop.hlo"
    result = subprocess.run([alone, "run", module, "--device=cpu"], env={}, capture_output=True, text=True)
    assert result.returncode == 2 and "pip install xla-cpu-pjrt" in result.stderr
    assert "cannot load the plugin" in refusal(warpgauge, "run", module, "--plugin", module)
    assert "no plugin file" in refusal(warpgauge, "run", module, env={"WARPGAUGE_PLUGIN": "absent.so"})


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_asking_for_a_gpu_without_one(warpgauge):
    assert "--device cpu" in refusal(warpgauge, "run", ROOT / "examples/loop.hlo", "--device", "gpu")
    assert "no GPU can be used" in refusal(warpgauge, "gemm")
    assert "nothing here can run" in refusal(warpgauge, "run", ROOT / "examples/kernels.toml")


def test_each_fault_costs_its_own_row(warpgauge):
    (warpgauge.folder / "bad.hlo").write_text(BROKEN)
    (warpgauge.folder / "huge.hlo").write_text(
        "ENTRY e {\n a = f32[1000000,1000000,1000] parameter(0)\n ROOT b = negate(a)\n}"
    )
    crash = GOOD + 'name = "crash"\nxla_flags = "--xla_no_such_flag"\n'
    files = "".join(f'[[benchmark]]\nfile = "{name}.hlo"\n' for name in ["bad", "absent", "huge"])
    (warpgauge.folder / "s.toml").write_text(files + crash + ENDLESS + 'timeout = "2s"\n' + GOOD)
    result = warpgauge("run", "s.toml", *QUICK, "--json", status=1)
    rows = {row["name"]: row for row in json.loads(result.stdout)["benchmarks"]}
    assert [row["status"] for row in rows.values()] == ["failed"] * 4 + ["timeout", "ok"]
    assert "bad.hlo:5:1:" in rows["bad"]["error"]
    assert "out of memory" in rows["huge"]["error"]
    assert "xla_no_such_flag" in rows["crash"]["error"]
    assert "xla_no_such_flag" not in result.stderr


def start_until_stuck(warpgauge):
    """Returns the run and the id of its worker, once the first row is saved and the second has begun."""
    (warpgauge.folder / "s.toml").write_text(GOOD + ENDLESS + GOOD + 'name = "last"')
    command = warpgauge.command("run", "s.toml", *QUICK, "--out", "out")
    run = subprocess.Popen(command, cwd=warpgauge.folder, env=warpgauge.env, stdout=subprocess.PIPE, text=True)
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        started = (warpgauge.folder / "out/endless/xla.log").exists()
        children = "".join(path.read_text() for path in Path(f"/proc/{run.pid}/task").glob("*/children")).split()
        if started and children:
            return run, int(children[0])
        time.sleep(0.05)
    run.kill()
    raise AssertionError("the second benchmark never started")


def saved_rows(warpgauge):
    return json.loads((warpgauge.folder / "out/results.json").read_text())["benchmarks"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_finished_rows(warpgauge, number):
    run, worker = start_until_stuck(warpgauge)
    assert "another run" in refusal(warpgauge, "run", "s.toml", *QUICK, "--out", "out")
    run.send_signal(number)
    assert "sgd_update" in run.communicate(timeout=60)[0]
    assert run.returncode == 128 + number
    assert [row["status"] for row in saved_rows(warpgauge)] == ["ok", "skipped", "skipped"]
    assert not Path(f"/proc/{worker}").exists()


def test_a_worker_that_the_kernel_kills_is_put_down_to_memory(warpgauge):
    run, worker = start_until_stuck(warpgauge)
    os.kill(worker, signal.SIGKILL)
    run.communicate(timeout=60)
    rows = saved_rows(warpgauge)
    assert (run.returncode, [row["status"] for row in rows]) == (1, ["ok", "failed", "ok"])
    assert "out of memory" in rows[1]["error"]


def test_other_peoples_files_are_never_overwritten(warpgauge):
    theirs = warpgauge.folder / "out/sgd_update/xspace.pb"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    for _ in range(2):
        row = warpgauge.json("run", ROOT / "examples/sgd_update.hlo", *QUICK, "--out", "out")["benchmarks"][0]
        assert (row["artifacts"]["xspace"], theirs.read_text()) == ("sgd_update-2/xspace.pb", "theirs")
    (warpgauge.folder / "out/results.json").write_text("{}")
    assert "no earlier run wrote it" in refusal(warpgauge, "run", ROOT / "examples/loop.hlo", "--out", "out")


def test_filters_select_by_name_and_tag(warpgauge):
    def names(*arguments):
        return [row["name"] for row in warpgauge.json("run", *arguments, "--list")["benchmarks"]]

    suite = ROOT / "examples/suite.toml"
    assert names(suite, "--filter", "model", "--filter", "*tion") == ["attention", "convolution", "gpt2_train"]
    assert names(suite, "--filter=loop", "--mode=both") == ["loop/burst", "loop/sustained"]
    assert "Did you mean 'attention'?" in refusal(warpgauge, "run", suite, "--filter", "atention")
    variants = ["saxpy/UNROLL=1,threads=128", "saxpy/UNROLL=1,threads=512", "saxpy/UNROLL=4,threads=128"]
    assert names(ROOT / "examples/kernels.toml", "--filter", "saxpy") == variants
