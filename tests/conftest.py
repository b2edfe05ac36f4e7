import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from expected_skips import complaint
from fake_gpus import FAKE_GPU, PROGRAM, WHOLE_MACHINE, calibrate_cards
from locations import BINARY, CORPUS, HAS_GPU


class Warpgauge:
    """Runs the real binary in a scratch folder, with a cache of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, "WARPGAUGE_CACHE_DIR": str(folder / ".cache")}

    def command(self, *arguments):
        return [str(BINARY), *map(str, arguments)]

    def __call__(self, *arguments, status=0, env=None, timeout=300, **options):
        """Checks the exit status unless `status` is None. Pass text=False for bytes."""
        options.setdefault("text", True)
        options.setdefault("cwd", self.folder)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(
            self.command(*arguments), env={**self.env, **(env or {})}, capture_output=True, timeout=timeout, **options
        )
        assert status is None or result.returncode == status, f"{result.stdout}\n{result.stderr}"
        return result

    def json(self, command, *arguments, **options):
        return json.loads(self(*command.split(), "--json", *arguments, **options).stdout)


@pytest.fixture
def warpgauge(tmp_path):
    return Warpgauge(tmp_path)


@pytest.fixture
def fake_gpu():
    """The folder of the fake GPU's libraries (tests/support/fake_gpu)."""
    return FAKE_GPU if PROGRAM.exists() else pytest.skip("needs the test programs (make test-programs)")


@pytest.fixture
def program(warpgauge, fake_gpu):
    """The command of a CUDA program that takes these actions on the fake GPU."""
    warpgauge.env["LD_LIBRARY_PATH"] = str(fake_gpu)
    calibrate_cards(warpgauge.folder / ".cache")
    return lambda actions: [str(PROGRAM), *actions.split()]


@pytest.fixture
def fake_machine(warpgauge, fake_gpu):
    """Gives `warpgauge` the fake GPU with all its libraries and its plugin, in virtual time."""
    warpgauge.env.update(WHOLE_MACHINE, **calibrate_cards(warpgauge.folder / ".cache"))


@pytest.fixture(scope="session")
def corpus() -> Path:
    if not CORPUS.is_dir():
        pytest.skip("needs the corpus of real inputs (set WARPGAUGE_CORPUS)")
    return CORPUS


def pytest_configure():
    # Under `make test`, a make that a test starts would take itself for a part of that one.
    for variable in ["MAKEFLAGS", "MAKELEVEL", "MFLAGS"]:
        os.environ.pop(variable, None)
    # On GitHub's runners these would give results a commit, and annotations a root, that no test asked for.
    for variable in ["GITHUB_SHA", "GITHUB_WORKSPACE"]:
        os.environ.pop(variable, None)
    # It would cost tables the columns that tests read.
    os.environ.pop("COLUMNS", None)
    # It would escape the names in printed CSV.
    os.environ.pop("GITHUB_ACTIONS", None)
    # A shell's background job and nohup start with these ignored. Children would inherit that, and tests send them.
    for number in [signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP]:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_runtest_setup(item):
    if not item.get_closest_marker("gpu"):
        return
    if not HAS_GPU:
        pytest.skip("needs an NVIDIA GPU")
    if hasattr(item.config, "workerinput") and not item.get_closest_marker("shares_gpu"):
        pytest.skip("needs `make test-gpu`, which gives the GPU to one test at a time")
    # An earlier test's import of JAX sets this, which would hide the spill warnings of XLA from later ones.
    os.environ.pop("TF_CPP_MIN_LOG_LEVEL", None)


def failed_if_unexpected(report):
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and (problem := complaint(report.longrepr[2].removeprefix("Skipped: "))):
        report.outcome, report.longrepr = "failed", problem
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return failed_if_unexpected((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return failed_if_unexpected((yield))
