"""Clean virtual environments, and the jobs that any installed warpgauge must do."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from locations import ROOT

VERSION = re.search(r"project\(warpgauge VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
XLA_TOOLS = ["compute_cost", "compute_xspace_stats_main", "get_device_stats_main", "hlo_runner_main"]
# Set by `make test-dist`.
DIST = Path(os.environ["WARPGAUGE_DIST"]).resolve() if "WARPGAUGE_DIST" in os.environ else None
# Nothing may lead to the checkout or to the Python that runs the tests.
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("WARPGAUGE_", "PYTHON", "MAKE")) and name not in ["VIRTUAL_ENV", "CONDA_PREFIX"]
}


def run(*command, cwd="/", env=CLEAN):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Environment:
    def __init__(self, folder, python=sys.executable):
        run(python, "-m", "venv", folder)
        self.folder = folder
        self.bin = folder / "bin"

    def pip(self, *arguments, **options):
        return run(self.bin / "pip", "--disable-pip-version-check", *arguments, **options)

    @property
    def packages(self):
        return next(self.folder.glob("lib/python*/site-packages"))


def check_main_job(program, folder, **variables):
    """With no compiler or Python on the PATH. It covers the plugin, a worker, gzip and SQLite."""
    options = {"cwd": folder, "env": {"PATH": "/nowhere", "HOME": str(folder), **variables}}
    assert run(program, "--version", **options) == f"warpgauge {VERSION}\n"
    run(program, "init", **options)
    run(program, "run", "benchmarks/suite.toml", "--device=cpu", "--iterations=5", "--out=results", **options)
    row = json.loads((folder / "results/results.json").read_text())["benchmarks"][0]
    # Two products of 8 x 128 x 128 x 64, and a little else.
    assert row["status"] == "ok" and row["time"]["median_ns"] > 0
    assert 1 < row["cost"]["flops"] / (2 * 2 * 8 * 128 * 128 * 64) < 1.05
    run(program, "history", "add", "results", "--history=history.db", **options)
    assert "attention" in run(program, "history", "export", "--history=history.db", **options)
    assert json.loads(run(program, "cost", "--json", ROOT / "examples/gpt2_train.hlo.gz", **options))["flops"] > 1e11


def check_prefix(prefix):
    """What stands beside the program."""
    assert "GFLOPS" in run(prefix / "bin/compute_cost", f"--input={ROOT}/examples/attention.hlo")
    for tool in XLA_TOOLS:
        assert f"warpgauge xla {tool}" in run(prefix / "bin" / tool, "--help")
    for file, command in {
        "man/man1/warpgauge.1": ["man"],
        "bash-completion/completions/warpgauge": ["completions", "bash"],
        "zsh/site-functions/_warpgauge": ["completions", "zsh"],
        "fish/vendor_completions.d/warpgauge.fish": ["completions", "fish"],
    }.items():
        assert (prefix / "share" / file).read_text() == run(prefix / "bin/warpgauge", *command)


def check_cmake_package(prefix, folder):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CUDA_COMPILER=NOTFOUND", "-GNinja"]
    run("cmake", "-S", ROOT / "examples/c_api", "-B", folder, *options)
    run("cmake", "--build", folder)
    assert f"{prefix}/lib/libwarpgauge.so.1" in run("ldd", folder / "sort")
    assert re.search(r"\d [num]s", run(folder / "sort", cwd=folder))
