"""Inputs that once crashed or hung a reader. Each gives a result, or a refusal that names the file or what to do."""

import pytest
from fuzz_targets import COMMANDS, FINDINGS


@pytest.mark.parametrize("path", sorted(FINDINGS.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_finding(warpgauge, path):
    for command in COMMANDS[path.parent.name]:
        words = [path if word == "{}" else word for word in command.split()]
        result = warpgauge(*words, status=None, text=False, timeout=60)
        assert result.returncode in (0, 1, 2, 3), result.stderr
        if result.returncode == 2:
            assert path.name.encode() in result.stderr or len(result.stderr.splitlines()) > 1, result.stderr
