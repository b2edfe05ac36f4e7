"""The skips that CI accepts. With CI=true any other fails, since `make test` installs all else that a test needs.

conftest.py applies this to pytest's reports. As a program it judges the XML reports of GoogleTest that it is given.
"""

import os
import re
import sys
from xml.etree import ElementTree

from locations import CORPUS, HAS_GPU

TARGET = os.environ.get("WARPGAUGE_MAKE_TARGET")
SUITES = ["actions", "corpus", "dist", "gpu", "jax", "keras", "sanitize", "slurm", "viewers"]
# A pattern for the whole reason, and whether that reason can hold here.
EXPECTED = {
    # Suites that belong to another make target.
    **{f"needs `make test-{name}`.*": f"test-{name}" != TARGET for name in SUITES},
    "the tarball is the same thing|is for a checkout's own build": TARGET == "test-dist",
    r"\S+ runs (in neither|here).*": TARGET == "test-corpus",
    "needs a build without sanitizers": TARGET == "test-sanitize",
    # The GPU, and the frameworks that a machine with one brings itself.
    "needs an NVIDIA GPU": not HAS_GPU,
    "needs a machine (without a GPU|whose driver can be made up)|a GPU narrows the list to its own kernels": HAS_GPU,
    "could not import '(cupy|torch|triton).*|needs (PyTorch|.* with CUDA)|this GPU held its clock": HAS_GPU,
    "needs PyTorch, which `make test` does not install": True,
    # Other people's files.
    r"needs the corpus of real inputs \(set WARPGAUGE_CORPUS\)": not CORPUS.exists(),
    r"needs \S+ in the installed toolkit": True,
    # What the machine does not grant.
    "needs a memory cgroup: .*|needs to mount a file system of its own": True,
    "needs root.*": os.geteuid() != 0,
    # What the machine has, and a test cannot take away.
    "needs to run outside a job": "SLURM_JOB_ID" in os.environ,
    "needs a system without CUDA 12|the temporary folder is memory itself": True,
    "limits stay as they are where sccache is installed": True,
}


def complaint(reason):
    """None if a test may skip for this reason."""
    expected = any(holds and re.fullmatch(pattern, reason, re.S) for pattern, holds in EXPECTED.items())
    if expected or os.environ.get("CI") != "true":
        return None
    return f"Unexpected skip: {reason}\nHave `make test` install what is missing, or see tests/expected_skips.py."


def main(reports):
    failed = False
    for report in reports:
        for case in ElementTree.parse(report).iter("testcase"):
            for skip in case.iter("skipped"):
                # The first line is the place in the source.
                reason = skip.get("message").partition("\n")[2].strip()
                problem = complaint(reason)
                print(f"{case.get('classname')}.{case.get('name')}: {problem or reason}")
                failed = failed or problem is not None
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
