"""The README's steps that need a GPU. tests/install runs the others."""

import importlib.util
import os
import sys

import pytest
import readme
import warpgauge
from locations import BINARY


@pytest.mark.gpu
@pytest.mark.parametrize("step", [step for step in readme.steps() if step.needs_gpu])
def test_a_step(tmp_path, step):
    if "torch" in step.source and not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    env = {**os.environ, "PYTHONPATH": os.path.dirname(warpgauge.__path__[0])}
    env["PATH"] = os.pathsep.join([str(BINARY.parent), os.path.dirname(sys.executable), env["PATH"]])
    output = step.run(tmp_path, env)
    print(step.source, output, sep="\n")
    assert " us" in output
