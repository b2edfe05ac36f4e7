"""The README's commands and snippets."""

import re
import subprocess
import sys
from typing import NamedTuple

from locations import ROOT

TEXT = (ROOT / "README.md").read_text()


class Step(NamedTuple):
    language: str
    source: str

    @property
    def needs_gpu(self):
        return "# needs a GPU" in self.source

    def run(self, folder, env, python=sys.executable):
        command = [python, "-c", self.source] if self.language == "python" else ["bash", "-c", self.source]
        result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        # On a busy machine a comparison may find anything.
        statuses = [0, 1, 3] if self.source.startswith("warpgauge compare") else [0]
        assert result.returncode in statuses, f"{self.source}\n{result.stdout}\n{result.stderr}"
        return result.stdout


def steps():
    for language, body in re.findall(r"^```(\w*)\n(.*?)^```", TEXT, re.M | re.S):
        assert language in ["sh", "console", "python"], "a block must say its language, so that it can be run"
        if language == "python":
            yield Step(language, body)
            continue
        for line in body.splitlines():
            if line.startswith("$ ") or (line and language == "sh"):
                yield Step("sh", line.removeprefix("$ "))
