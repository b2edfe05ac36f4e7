"""Tables fit a window or COLUMNS, and keep their names and their main figure. A pipe gets every column."""

import contextlib
import fcntl
import os
import struct
import subprocess
import termios

import pytest
from locations import ROOT
from synthetic_results import row, write_run

NAME = "gemm/f16/m=4096,n=4096,k=4096/row-major"
RECORDINGS = ROOT / "examples/recordings"
TRACE = RECORDINGS / "gpt2_train.xplane.pb.gz"
MODULE = ROOT / "examples/gpt2_train.hlo.gz"
TABLES = [
    (["stats", TRACE], ["Busy", "Total", "Kernel", "Idle for"]),
    (["stats", TRACE, TRACE, "--compare"], ["Median 1", "Median 2", "Kernel"]),
    (["cost", MODULE, "--by", "instruction"], ["Instruction", "Flops", "Bytes"]),
    (["digest", "--summary", RECORDINGS / "gpt2_train.log", "--trace", TRACE], ["Kernel", "Verdict"]),
    (["merge", "9.json"], [NAME, "Time"]),
    (["compare", "0.json", "9.json"], [NAME, "+100%", "slower"]),
    (["history", "changes"], [NAME, "+100%"]),
    (["history", "list"], ["Run"]),
    (["history", "show", "*"], ["Time"]),
    (["doctor"], ["Memory"]),
]


@pytest.fixture
def nights(warpgauge):
    files = [f"{number}.json" for number in range(14)]
    for number, file in enumerate(files):
        write_run(warpgauge.folder / file, [row(NAME, 1000 if number < 7 else 2000)], number)
    warpgauge("history", "add", *files)


def in_window(warpgauge, command, columns):
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = {**warpgauge.env, "NO_COLOR": "1", "TERM": "xterm"}
    shown = b""
    with subprocess.Popen(warpgauge.command(*command), stdout=theirs, env=env, cwd=warpgauge.folder):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def too_wide(text, columns):
    # A table's line has a gap of two spaces inside it. Titles and paths are left to the terminal.
    return [line for line in text.splitlines() if "  " in line.strip() and len(line) > columns]


@pytest.mark.parametrize(("command", "kept"), TABLES, ids=[" ".join(map(str, c[:2])).split(" /")[0] for c, _ in TABLES])
def test_a_table_fits(warpgauge, nights, command, kept):
    for columns, text in [
        (80, in_window(warpgauge, command, 80)),
        (60, warpgauge(*command, status=None, env={"COLUMNS": "60"}).stdout),
    ]:
        assert not too_wide(text, columns)
        assert [word for word in kept if word not in text] == []


def test_a_roofline_fits(warpgauge, corpus):
    text = in_window(warpgauge, ["cost", corpus / "gpt2/gpt2_train.optimized.hlo.gz", "--trace", TRACE], 80)
    assert not too_wide(text, 80)
    assert "Lost" in text and "Instruction" in text


def test_a_gemms_table_fits(warpgauge, fake_machine):
    text = in_window(warpgauge, ["gemm", "--m=256", "--n=256", "--k=256", "--launches"], 80)
    assert not too_wide(text, 80)
    assert "Benchmark" in text and "Time" in text and "Verdict" in text


def test_a_pipe_gets_every_column(warpgauge, nights):
    header = warpgauge("compare", "0.json", "9.json", status=1).stdout.splitlines()[5]
    assert header.split()[:8] == ["Benchmark", "Old", "New", "Change", "Interval", "Can", "detect", "Verdict"]


def test_a_piped_nsys_table_ignores_columns(warpgauge):
    command = ["stats", TRACE, "--format", "nsys"]
    text = warpgauge(*command, env={"COLUMNS": "80"}).stdout
    assert text == warpgauge(*command).stdout
    assert all(title in text for title in ["Instances", "Avg", "Med", "Min", "Max", "StdDev"])
    assert not too_wide(in_window(warpgauge, command, 80), 80)
