import os
import sys

import pytest
import readme
import warpgauge
from locations import BINARY, ROOT


@pytest.mark.gpu
def test_the_readme_on_a_gpu(tmp_path):
    pytest.importorskip("torch")
    for folder in "examples", "tests":
        (tmp_path / folder).symlink_to(ROOT / folder)
    env = {**os.environ, "PYTHONPATH": os.path.dirname(warpgauge.__path__[0])}
    env["PATH"] = os.pathsep.join([str(BINARY.parent), os.path.dirname(sys.executable), env["PATH"]])
    for step in readme.steps():
        if step.language == "python" or step.source.startswith("warpgauge"):
            print(step.source, step.run(tmp_path, env), sep="\n")
