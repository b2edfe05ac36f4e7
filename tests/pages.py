"""The manual's pages, and the steps that a reader of the README or of a guide takes.

There a `sh` block holds commands, a `console` block commands after "$ " with their real output, and a `python` block a
program. A comment says what a step needs. A `text` block is a pattern for the reader's own project, and is not run.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

from locations import BINARY, ROOT

README = ROOT / "README.md"
GUIDES = ROOT / "docs/guides"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/**/*.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
# In output it stands for lines left out, or for the rest of a line.
CUT = "..."


class Step(NamedTuple):
    language: str
    source: str
    shown: list[str]

    @property
    def needs_gpu(self):
        return "# needs a GPU" in self.source

    @property
    def needs_nvcc(self):
        return re.search(r"# needs .*nvcc", self.source) is not None

    def run(self, folder, env, python=sys.executable):
        """Prints the step as the manual would show it, so that `pytest -rP` gives fresh output to paste."""
        command = [python, "-c", self.source] if self.language == "python" else ["bash", "-c", self.source]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        start = time.monotonic()
        result = subprocess.run(command, cwd=folder, env=env, text=True, timeout=600, **streams)
        print(f"$ {self.source}\n{result.stdout}[status {result.returncode}, {time.monotonic() - start:.1f} s]\n")
        return Outcome(self, result.returncode, result.stdout)


def pattern_of(line):
    if line == CUT:
        return r"(.*\n)*"
    return re.escape(line.removesuffix(CUT)) + (r".*\n" if line.endswith(CUT) else r"\n")


class Outcome(NamedTuple):
    step: Step
    status: int
    output: str

    @property
    def words(self):
        """The output, wherever its lines were wrapped."""
        return " ".join(self.output.split())

    def check(self):
        # On a busy machine a comparison may find anything.
        statuses = [0, 1, 3] if self.step.source.startswith(("warpgauge compare", "warpgauge bisect")) else [0]
        assert self.status in statuses, f"{self.step.source}\n{self.output}"
        # What is read from the repository's own files comes out the same on every machine.
        if re.match(r"warpgauge (compare|cost|digest|stats) (examples|tests)/", self.step.source):
            pattern = "".join(map(pattern_of, self.step.shown))
            assert not self.step.shown or re.fullmatch(pattern, self.output), (
                f"stale:\n{self.step.source}\n{self.output}"
            )


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def steps_of(page):
    steps = []
    for language, body in BLOCK.findall(page.read_text()):
        assert language in ["sh", "console", "python", "text"], "a block must say its language, so that it can be run"
        if language == "python":
            steps.append(Step(language, body, []))
        elif language == "sh":
            steps += [Step("sh", line, []) for line in body.splitlines() if line]
        elif language == "console":
            for part in re.split(r"^\$ ", body, flags=re.M)[1:]:
                source, *shown = part.splitlines()
                steps.append(Step("sh", source, shown))
    return steps


def copy_inputs(folder):
    """What steps read in a fresh clone. They build inside the examples, so those are no link."""
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("*.[oa]"))
    (folder / "examples/noisy_gemm/noisy_gemm").unlink(missing_ok=True)
    (folder / "tests").symlink_to(ROOT / "tests")


def follow(steps, folder):
    """Takes the steps in order, with the build under test in the place of an installed one."""
    copy_inputs(folder)
    path = os.pathsep.join([str(BINARY.parent), os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "WARPGAUGE_CACHE_DIR": str(folder / ".cache")}
    env["PYTHONPATH"] = str(ROOT / "python")
    outcomes = [step.run(folder, env) for step in steps]
    for outcome in outcomes:
        outcome.check()
    return outcomes
