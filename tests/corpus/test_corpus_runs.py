"""Every module of the corpus that jaxlib runs on this CPU within a minute runs here too, with the same outputs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from locations import CORPUS

pytestmark = pytest.mark.skipif("WARPGAUGE_RUN_CORPUS" not in os.environ, reason="slow; needs `make test-corpus`")

MODULES = sorted(CORPUS.glob("hlo/public/*.hlo*"))
PEER = Path(__file__).with_name("run_with_jaxlib.py")
NOT_RUNNABLE = 3


def jaxlib(*arguments):
    """A process of its own, since XLA aborts on some of these modules."""
    try:
        return subprocess.run([sys.executable, PEER, *arguments], capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return None


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.name)
def test_module(warpgauge, path):
    quick = ("--device", "cpu", "--iterations", "1", "--timeout", "120s", "--out", "out", "--save-arrays")
    # jaxlib is given one device, on which XLA ignores shardings.
    ours = warpgauge("run", path, *quick, "--json", *(["--unsharded"] if "sharded" in path.name else []), status=None)
    rows = json.loads(ours.stdout)["benchmarks"] if ours.stdout else [{"error": ours.stderr}]
    if ours.returncode != 0:
        peer = jaxlib(path)
        assert peer is None or peer.returncode != 0, f"jaxlib runs it, and we say: {rows[0]['error']}"
        pytest.skip(rows[0]["error"].splitlines()[0][:200])
    if "replicas" in rows[0]["workload"]["parameters"]:
        pytest.skip("it runs here on the replicas that it needs, and jaxlib has one")
    peer = jaxlib(path, (warpgauge.folder / "out" / rows[0]["artifacts"]["log"]).parent)
    if peer is None or peer.returncode < 0 or peer.returncode == NOT_RUNNABLE:
        pytest.skip("it runs here, and not in jaxlib")
    assert peer.returncode == 0, peer.stderr[-1500:]
