"""Results that a median alone gets wrong. The truths are plain loops; bench/gpu/decisions.py has many more pairs."""

import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import time

import pytest
import warpgauge
from locations import ROOT

pytestmark = pytest.mark.gpu

KERNELS = """
__device__ long long now() {
  long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}
extern "C" __global__ void spin(long long ns) {
  for (const long long start = now(); now() - start < ns;) {}
}
extern "C" __global__ void converge(float* values) {
  float& x = values[blockIdx.x * blockDim.x + threadIdx.x];
  float y = x;
  while (y > 1) y *= 0.9995f;
  x = y;
}"""


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(scope="module")
def kernels(cupy):
    return cupy.RawModule(code=KERNELS).get_function


def causes(result):
    print(result)
    return {cause.kind for cause in result.causes if cause.verdict != "trusted"}


def loop_ns(torch, function, calls):
    function()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        function()
    torch.cuda.synchronize()
    return 1e9 * (time.perf_counter() - start) / calls


def graph_of(torch, function):
    function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        function()
    return graph.replay


@pytest.fixture
def eager(torch):
    model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(20))).cuda().requires_grad_(False)
    return functools.partial(model, torch.randn(64, 256, device="cuda"))


def test_the_loop_of_a_host_bound_model_is_a_plain_loop(torch, eager):
    """By turns, since a shared host can change its speed by half, many times a second."""
    pairs = [(warpgauge.measure(eager), loop_ns(torch, eager, 500)) for _ in range(9)]
    times = [ours.to_dict()["benchmarks"][0]["time"] for ours, _ in pairs]
    intervals = [(each["loop_ci_low_ns"], each["loop_ci_high_ns"]) for each in times]
    print([(ours.loop_ns, plain) for ours, plain in pairs], intervals)
    assert statistics.fmean(ours.loop_ns / plain for ours, plain in pairs) == pytest.approx(1, abs=0.15)
    assert sum(low <= plain <= high for low, high in intervals for _, plain in pairs) >= 0.7 * len(pairs) ** 2


def test_a_graph_is_faster_and_do_bench_warns_of_the_eager_model(torch, eager):
    results = [warpgauge.measure(function) for function in [eager, graph_of(torch, eager)]]
    assert results[0].limited_by == "host" and "a CUDA graph would" in str(results[0])
    assert warpgauge.compare(*results).verdict == "faster" and causes(results[0]) == causes(results[1]) == set()
    with pytest.warns(RuntimeWarning, match="host-bound"):
        warpgauge.do_bench(eager)


def test_a_graph_can_be_measured_again_and_again(torch):
    x = torch.ones(1 << 15, device="cuda")
    replay = graph_of(torch, lambda: [x.neg_() for _ in range(50)])
    times = [warpgauge.do_bench(function, rep=5) for function in [replay, x.neg_] * 4]
    assert times[6] == pytest.approx(times[0], rel=0.1) and x.abs().min() == 1


def test_rare_long_calls_show_in_the_loop(cupy, kernels):
    times, spin = itertools.cycle([100_000] * 15 + [2_100_000]), kernels("spin")
    result = warpgauge.measure(lambda: spin((1,), (1,), (cupy.int64(next(times)),)))
    assert causes(result) == {"rare_long_calls"} and result.loop_ns == pytest.approx(225_000, rel=0.06)


def test_spent_data_is_noticed_and_prepare_mends_it(cupy, kernels):
    values = cupy.full(1 << 15, 1e9, "f4")
    converge = functools.partial(kernels("converge"), (128,), (256,), (values,))
    spent = warpgauge.measure(converge, max_time=0.3)
    fresh = warpgauge.measure(converge, prepare=lambda: values.fill(1e9), max_time=0.3)
    assert "spent_data" in causes(spent) - causes(fresh) and fresh.median_ns > 20 * spent.median_ns


@pytest.mark.parametrize(("scale", "word"), [(3, "NaN"), (0.3, "zeros")])
def test_decayed_data_is_noticed(torch, scale, word):
    a, c = (torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16) for _ in range(2))
    b = torch.randn_like(a) * scale / 2048**0.5

    def step():
        torch.mm(a, b, out=c)
        torch.mm(c, b, out=a)

    result = warpgauge.measure(step, max_time=0.3)
    assert "degenerate_data" in causes(result) and word in result.causes[-1].detail


def test_a_cold_time_with_its_write_back_is_that_of_rotating_arrays(torch):
    program = ROOT / "tests/gpu/programs/rotating_arrays.py"
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    rows = json.loads(subprocess.check_output([sys.executable, program], env=environment))
    print(*rows.items(), sep="\n")
    ours = {name: row["median_ns"] + row["write_back_ns"] for name, row in rows.items()}
    assert ours == pytest.approx({name: row["rotating_ns"] for name, row in rows.items()}, rel=0.06, abs=600)
    assert rows["max 32"]["write_back_ns"] < 300 and not any("above_peak" in row["causes"] for row in rows.values())


def test_lines_set_to_persist_do_not_survive_a_flush(torch, cupy):
    runtime = pytest.importorskip("cuda.bindings.runtime")
    x = torch.randn(2 << 20, device="cuda")
    stream = torch.cuda.Stream()

    def cold_ns():
        with torch.cuda.stream(stream):
            return warpgauge.measure(lambda: x.view(1024, -1).amax(1), max_time=0.3).median_ns

    plain_ns = cold_ns()
    value = runtime.cudaStreamAttrValue()
    window = value.accessPolicyWindow
    window.base_ptr, window.num_bytes, window.hitRatio = x.data_ptr(), x.nbytes, 1
    window.hitProp = runtime.cudaAccessProperty.cudaAccessPropertyPersisting
    which = runtime.cudaStreamAttrID.cudaLaunchAttributeAccessPolicyWindow
    assert not runtime.cudaStreamSetAttribute(stream.cuda_stream, which, value)[0]
    persisting_ns = cold_ns()
    window.num_bytes = 0
    runtime.cudaStreamSetAttribute(stream.cuda_stream, which, value)
    print(plain_ns, persisting_ns)
    assert persisting_ns > 0.95 * plain_ns


def test_a_nearly_full_card_is_timed_warm(torch):
    x = torch.randn(1 << 20, device="cuda")
    x.neg_()
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - (98 << 20), dtype=torch.uint8, device="cuda")
    try:
        result = warpgauge.measure(x.neg_, max_time=0.3)
    finally:
        del ballast
        torch.cuda.empty_cache()
    assert result.to_dict()["benchmarks"][0]["experiment"]["cache"] == "warm" and "no room" in result.notes[0]


def test_a_sustained_time_is_that_of_a_plain_loop(torch):
    a, b, c = (torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    product = functools.partial(torch.mm, a, b, out=c)
    result = warpgauge.measure(product, mode="sustained")
    plain_ns = loop_ns(torch, product, round(3e9 / result.median_ns))
    print(plain_ns, result.median_ns, result.span_ns, result.loop_ns, result)
    assert result.limited_by == "power"
    # The busy time leaves out the gaps around cuBLAS's memset, which are 2% of this product on an H100.
    assert (result.span_ns, result.loop_ns) == pytest.approx((plain_ns, plain_ns), rel=0.02)
    assert result.median_ns == pytest.approx(plain_ns, rel=0.04) and result.wall_ns == result.loop_ns
