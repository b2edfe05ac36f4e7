"""`bench` with real frameworks. Expected speed-ups come from kernels that spin, or from counting the work."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import warpgauge
from locations import ROOT

pytestmark = pytest.mark.gpu


def by_variant(result):
    return {record["variant"]: record for record in result.records()}


@pytest.mark.shares_gpu
def test_wrong_variants_are_refused_and_honest_ones_are_not():
    pytest.importorskip("torch")
    program = Path(__file__).parent / "programs/judge_variants.py"
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    judged = json.loads(subprocess.check_output([sys.executable, program], env=environment))
    print(json.dumps(judged, indent=0))
    assert len(judged["wrong"]) >= 25 and len(judged["honest"]) >= 40
    assert [name for name, (status, *_) in judged["wrong"].items() if status != "wrong"] == []
    assert len([name for name, (status, *_) in judged["honest"].items() if status != "ok"]) <= 1
    assert "TF32" in judged["wrong"]["TF32"][1]


def test_cupy_variants_that_spin():
    cupy = pytest.importorskip("cupy")
    source = """extern "C" __global__ void twice(const float* x, float* out, long long cycles) {
      for (long long start = clock64(); clock64() - start < cycles;) {}
      out[threadIdx.x] = 2 * x[threadIdx.x];
    }"""
    kernel = cupy.RawKernel(source, "twice")

    def spinning(cycles, threads=256):
        return lambda x, out: kernel((1,), (threads,), (x, out, cupy.int64(cycles)))

    variants = {"a": spinning(400_000), "same": spinning(400_000), "half": spinning(200_000), "part": spinning(1, 255)}
    result = warpgauge.bench(variants, lambda: tuple(cupy.random.rand(2, 256, dtype="float32")), mutates="out")
    rows = by_variant(result)
    assert [(row["place"], row["tied"]) for row in rows.values()] == [(2, True), (2, True), (1, False), (None, None)]
    assert rows["half"]["speedup"] == pytest.approx(2, rel=0.02) and rows["half"]["loop_ns"]
    assert "never written, in 1 of 256 values, all in [255]" in rows["part"]["error"]


def test_a_graph_wins_by_its_loop_and_the_backward_pass_is_timed_alone():
    torch = pytest.importorskip("torch")

    def steps(x):
        for _ in range(40):
            x = x.sin()
        return x

    static, graph = torch.zeros(1024, device="cuda"), torch.cuda.CUDAGraph()
    steps(static)
    with torch.cuda.graph(graph):
        out = steps(static)
    variants = {"eager": steps, "graph": lambda x: (static.copy_(x), graph.replay(), out)[2]}
    fast = by_variant(warpgauge.bench(variants, lambda: torch.randn(1024, device="cuda")))["graph"]
    assert (fast["place"], fast["metric"]) == (1, "loop") and fast["speedup_low"] > 1.3

    def inputs():
        return tuple(torch.randn(2, 4096, 4096, device="cuda", dtype=torch.bfloat16))

    forward, backward = (warpgauge.bench({"mm": torch.mm}, inputs, backward=one).records()[0] for one in [False, True])
    assert backward["median_ns"] / forward["median_ns"] == pytest.approx(2, rel=0.15)


@pytest.mark.shares_gpu
def test_jax_variants_take_turns():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    variants = {
        "library": jax.jit(jax.nn.softmax),
        "by hand": jax.jit(lambda x: jax.numpy.exp(x - jax.nn.logsumexp(x, 1, keepdims=True))),
        "columns": jax.jit(lambda x: jax.nn.softmax(x, 0)),
    }
    for backward in [False, True]:
        result = warpgauge.bench(
            variants, lambda: jax.random.normal(jax.random.key(0), (2048, 1024)), backward=backward
        )
        assert [record["status"] for record in result.records()] == ["ok", "ok", "wrong"]
        assert result.records()[1]["speedup"] > 0.1 and result.records()[1]["timer"] == "cupti"


def test_in_a_suite_a_fault_costs_one_row(warpgauge):
    pytest.importorskip("cupy")
    source = """
        import cupy, warpgauge
        wild = cupy.RawKernel('extern "C" __global__ void wild() { *(volatile int*)8 = 1; }', "wild")
        table = warpgauge.bench(
            {"twice": lambda x: 2 * x, "wild": lambda x: (wild((1,), (1,), ()), 2 * x)[1], "sum": lambda x: x + x},
            lambda: cupy.random.rand(1 << 22, dtype="float32"),
        )"""
    (warpgauge.folder / "variants.py").write_text(textwrap.dedent(source))
    (warpgauge.folder / "suite.toml").write_text('[[benchmark]]\npython = "variants.py:table"\n')
    rows = json.loads(warpgauge("run", "suite.toml", "--json", status=1).stdout)["benchmarks"]
    assert [row["status"] for row in rows] == ["ok", "failed", "ok"]
    assert rows[2]["rank"]["speedup"] == pytest.approx(1, rel=0.25)
