"""actionlint and zizmor on the action and the workflows (`make test-actions`)."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from locations import ROOT

WORKFLOWS = sorted([*ROOT.glob("examples/workflows/*.yml"), *ROOT.glob(".github/workflows/*.yml")])


def find_tool(name):
    folders = [Path(sys.executable).parent, ROOT / "build/tools/bin", os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or pytest.skip("needs `make test-actions`")


@pytest.fixture
def repository(tmp_path):
    """A user's repository, as it is once both checkouts have run."""
    for folder in ".git", ".github/workflows", ".warpgauge":
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path / ".warpgauge")
    for workflow in WORKFLOWS:
        shutil.copy(workflow, tmp_path / ".github/workflows")
    (tmp_path / ".github/actionlint.yaml").write_text("self-hosted-runner: {labels: [h100, l4]}")
    return tmp_path


def check(repository, *command):
    result = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_actionlint(repository):
    # actionlint reads only an action's inputs and outputs, so its steps go through it as a workflow's.
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    wrapper = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}},
        "jobs": {"steps": {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}},
    }
    (repository / ".github/workflows/steps.yml").write_text(yaml.safe_dump(wrapper))
    check(repository, find_tool("actionlint"), "-shellcheck", find_tool("shellcheck"))


def test_zizmor(repository):
    files = [".warpgauge/action.yml", *(f".github/workflows/{workflow.name}" for workflow in WORKFLOWS)]
    check(repository, find_tool("zizmor"), "--offline", "--strict-collection", "--persona=pedantic", *files)


def test_every_action_is_pinned_by_commit():
    used = re.findall(r"uses: (\S+)", "".join(path.read_text() for path in [ROOT / "action.yml", *WORKFLOWS]))
    assert used and [name for name in used if not re.fullmatch(r"\./.*|.*@[0-9a-f]{40}", name)] == []
